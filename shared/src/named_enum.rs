/// An enum whose variants each have a text, with the list `ALL` and a method that gives the text.
#[macro_export]
macro_rules! named_enum {
    (
        $(#[$attribute:meta])* pub enum $enum:ident;
        $(#[$method_doc:meta])* pub fn $method:ident;
        $($(#[$doc:meta])* $variant:ident $text:literal,)*
    ) => {
        $(#[$attribute])*
        pub enum $enum {
            $($(#[$doc])* $variant,)*
        }

        impl $enum {
            pub const ALL: &[$enum] = &[$($enum::$variant,)*];

            $(#[$method_doc])*
            pub const fn $method(self) -> &'static str {
                match self {
                    $($enum::$variant => $text,)*
                }
            }
        }
    };
}
