// The part of Caliper's binary interface that caliper.cpp uses.
extern "C" {
void cali_begin_region(const char *), cali_end_region(const char *);
void cali_begin_phase(const char *), cali_end_phase(const char *);
void cali_begin_string(unsigned long, const char *);
void cali_begin_string_byname(const char *, const char *), cali_end_byname(const char *);
unsigned long cali_find_attribute(const char *);
int cali_attribute_properties(unsigned long);
}

namespace cali {
struct Function { Function(const char *); ~Function(); };
struct ScopeAnnotation { ScopeAnnotation(const char *); ~ScopeAnnotation(); };
struct Loop { Loop(const char *); ~Loop(); void end(); };
}
