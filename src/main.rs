fn main() -> std::process::ExitCode {
    writefence::internal::main()
}
