//! The `reviewrun` program.

fn main() -> std::process::ExitCode {
    reviewrun::cli::main()
}
