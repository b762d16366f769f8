fn main() -> std::process::ExitCode {
    omptop::commands::main()
}
