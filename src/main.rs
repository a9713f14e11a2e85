fn main() -> std::process::ExitCode {
    vetdiff::cli::main()
}
