# Links the C++ and Rust demanglers into unstack_core.
