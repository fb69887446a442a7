fn main() -> Result<(), actkern_codegen::Error> {
    actkern_codegen::build("kernel-specs")
}
