//! Folders are built into the binary whole, so a file that is added to one must trigger a build.

fn main() {
    for folder in [
        "src/language/syntax/languages",
        "src/language/syntax/frameworks",
        "runtime/packages",
        "domains",
    ] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
