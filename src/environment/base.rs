//! The official `python` images, on which the tasks' images are based.

use super::minor_version;

/// A release of Debian.
pub struct DebianRelease {
    name: &'static str,
    /// The newest version of each family of symbols that its C and C++ libraries have.
    pub symbols: [(&'static str, &'static [u32]); 3],
}

const BOOKWORM: DebianRelease = DebianRelease {
    name: "bookworm",
    symbols: [
        ("GLIBC", &[2, 36]),
        ("GLIBCXX", &[3, 4, 30]),
        ("CXXABI", &[1, 3, 13]),
    ],
};
const TRIXIE: DebianRelease = DebianRelease {
    name: "trixie",
    symbols: [
        ("GLIBC", &[2, 41]),
        ("GLIBCXX", &[3, 4, 33]),
        ("CXXABI", &[1, 3, 15]),
    ],
};

impl DebianRelease {
    /// Returns `None` for an image that the user named, whose contents are not known.
    pub fn of(image: &str, python: &str) -> Option<Self> {
        [TRIXIE, BOOKWORM]
            .into_iter()
            .find(|suite| suite.image(python) == image)
    }

    /// The tag of a patch release is no longer rebuilt once the next is out, and its `apt-get`
    /// stops working one day.
    fn image(&self, python: &str) -> String {
        format!("python:{}-{}", minor_version(python), self.name)
    }
}

/// The official image of a Python version, or what the setting names instead.
pub fn base_image(setting: Option<&str>, python: &str) -> String {
    match setting {
        Some(name) => name.replace("{python}", python),
        // Python 3.8 has no later image.
        None if minor_version(python) == "3.8" => BOOKWORM.image(python),
        None => TRIXIE.image(python),
    }
}

/// The official image that has the same Debian packages as this machine, if there is one. It suits
/// a task that was proven with those packages.
pub fn base_image_like_this_machine(python: &str) -> String {
    let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    base_image_like(&release, python)
}

fn base_image_like(release: &str, python: &str) -> String {
    let codename = release
        .lines()
        .find_map(|line| line.strip_prefix("VERSION_CODENAME="));
    if codename == Some(BOOKWORM.name) {
        BOOKWORM.image(python)
    } else {
        base_image(None, python)
    }
}

#[test]
fn the_base_names_a_minor_version_and_a_suite_that_has_it() {
    assert_eq!(base_image(None, "3.11.2"), "python:3.11-trixie");
    assert_eq!(base_image(None, "3.9.2"), "python:3.9-trixie");
    assert_eq!(base_image(None, "3.8.10"), "python:3.8-bookworm");
    assert_eq!(
        base_image(Some("own/python:{python}"), "3.11.2"),
        "own/python:3.11.2"
    );
    assert_eq!(
        base_image_like("ID=debian\nVERSION_CODENAME=bookworm\n", "3.12.1"),
        "python:3.12-bookworm"
    );
    assert_eq!(
        base_image_like("ID=ubuntu\nVERSION_CODENAME=noble\n", "3.12.1"),
        "python:3.12-trixie"
    );
}
