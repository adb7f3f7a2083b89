//! Folders are built into the binary whole, so a file that is added to one must trigger a build.

fn main() {
    let dialects = ["src/language/dialect/languages", "src/language/dialect/frameworks"];
    for folder in
        dialects.into_iter().chain(["src/service/runtime", "src/domain/runtime", "src/ecosystem/runtime", "domains"])
    {
        println!("cargo::rerun-if-changed={folder}");
    }
}
