// Stands in for Caliper, and prints each begin and end that reaches it.
#include "caliper_mock.h"

#include <cstdio>
#include <cstring>

static void begin(const char *name) { std::printf("+%s ", name); }
static void end() { std::printf("- "); }

void cali_begin_region(const char *name) { begin(name); }
void cali_end_region(const char *) { end(); }
void cali_begin_phase(const char *name) { begin(name); }
void cali_end_phase(const char *) { end(); }
void cali_begin_string(unsigned long, const char *name) { begin(name); }
void cali_begin_string_byname(const char *, const char *name) { begin(name); }
void cali_end_byname(const char *) { end(); }
unsigned long cali_find_attribute(const char *name) { return std::strcmp(name, "loop") ? 8 : 7; }
int cali_attribute_properties(unsigned long id) { return id == 7 ? 256 : 0; }

cali::Function::Function(const char *name) { begin(name); }
cali::Function::~Function() { ::end(); }
cali::ScopeAnnotation::ScopeAnnotation(const char *) { begin("scope"); }
cali::ScopeAnnotation::~ScopeAnnotation() { ::end(); }
cali::Loop::Loop(const char *name) { begin(name); }
cali::Loop::~Loop() { end(); }
void cali::Loop::end() { ::end(); }
