//! Folders are built into the binary whole, so a file that is added to one must trigger a build.

fn main() {
    for folder in ["src/language/dialect/languages", "src/language/dialect/frameworks", "src/service/runtime"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
