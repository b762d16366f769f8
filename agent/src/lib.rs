//! The library that omptop preloads into a program.
