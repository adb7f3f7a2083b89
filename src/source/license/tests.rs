//! Detection from texts and metadata, and the allow-list.

use super::*;
use crate::base::fault::Blame;
use crate::config::licenses::{PERMISSIVE, validate};
use crate::source::fixtures::blame;

const MIT: &str = include_str!("../../../LICENSE");
const GPL_NOTICE: &str = "This program is free software: you can redistribute it and/or modify it \
                          under the terms of the GNU General Public License as published by the \
                          Free Software Foundation, version 3.";

fn expression(files: &[(&str, &str)]) -> Option<String> {
    detect(&Tree::of(files)).expression
}

fn names(ids: &[&str]) -> Vec<String> {
    ids.iter().map(|id| id.to_string()).collect()
}

#[test]
fn a_text_is_recognised_and_its_files_are_listed() {
    let license = detect(&Tree::of(&[
        ("LICENSE.txt", MIT),
        ("NOTICE", "By us"),
        ("a/license.py", ""),
        ("a/COPYING", ""),
    ]));
    assert_eq!(
        license,
        License {
            expression: Some("MIT".into()),
            files: names(&["LICENSE.txt", "NOTICE", "a/COPYING"])
        }
    );
}

#[test]
fn a_rare_licence_is_named_only_for_its_own_words() {
    assert_eq!(
        texts::told_apart(
            "Pixar",
            "except as required for reasonable and customary use"
        ),
        "Apache-2.0"
    );
    assert_eq!(
        texts::told_apart(
            "Pixar",
            "except as required to comply\n   with Section 4(c)"
        ),
        "Pixar"
    );
}

#[test]
fn metadata_is_read_in_every_form() {
    for (file, text, expected) in [
        (
            "PKG-INFO",
            "License-Expression: MIT OR Apache-2.0\n\nLicense: GPL",
            Some("MIT OR Apache-2.0"),
        ),
        ("PKG-INFO", "License: BSD\n", None),
        (
            "pyproject.toml",
            "[project]\nlicense = { text = 'Apache 2.0' }",
            Some("Apache-2.0"),
        ),
        (
            "setup.cfg",
            "[metadata]\nclassifiers =\n  License :: OSI Approved :: MIT License",
            Some("MIT"),
        ),
        ("setup.py", "setup(license='ISC')", Some("ISC")),
        (
            "package.json",
            r#"{"license": "UNLICENSED"}"#,
            Some(UNKNOWN),
        ),
        (
            "Cargo.toml",
            "[package]\nlicense = 'MIT/Apache-2.0'",
            Some("MIT OR Apache-2.0"),
        ),
    ] {
        assert_eq!(expression(&[(file, text)]).as_deref(), expected, "{text}");
    }
}

#[test]
fn a_declared_choice_survives_its_licence_files() {
    let declared = (
        "PKG-INFO",
        "License-Expression: MIT OR GPL-3.0-only\nClassifier: License :: GNU GPL",
    );
    let files = [
        declared,
        ("LICENSE", "See LICENSE.MIT."),
        ("LICENSE.MIT", MIT),
    ];
    assert_eq!(expression(&files).unwrap(), "MIT OR GPL-3.0-only");
}

#[test]
fn copyleft_and_unknown_terms_are_never_permissive() {
    let restricted = format!("{MIT}\nThe Software may not be used for commercial purposes.");
    let mixed = format!("{MIT}\n{GPL_NOTICE}");
    for file in [
        ("LICENSE", "All rights reserved. Ask us first."),
        ("LICENSE", &restricted),
        ("LICENSE", &mixed),
        ("vendor/lib/COPYING", GPL_NOTICE),
        (
            "setup.py",
            "classifiers=['License :: OSI Approved :: GNU Affero General Public License v3']",
        ),
    ] {
        let license = detect(&Tree::of(&[("PKG-INFO", "License: MIT"), file]));
        assert!(check(&license, &names(PERMISSIVE)).is_err(), "{file:?}");
    }
}

#[test]
fn the_allow_list_honours_or_and_and() {
    let allowed = names(&["mit", "LGPL-3.0"]);
    let checked = |text: Option<&str>| {
        check(
            &License {
                expression: text.map(Into::into),
                files: vec![],
            },
            &allowed,
        )
    };
    for text in ["MIT", "GPL-3.0-only OR MIT", "MIT AND LGPL-3.0-or-later"] {
        assert!(checked(Some(text)).is_ok(), "{text}");
    }
    for text in [
        None,
        Some("MIT AND GPL-3.0-only"),
        Some(UNKNOWN),
        Some("(("),
    ] {
        let error = checked(text).unwrap_err();
        assert_eq!(Blame::of(&error), Blame::Unsuitable);
        assert!(error.to_string().contains("`[source] licenses`"));
    }
}

#[test]
fn only_spdx_ids_are_valid() {
    assert!(
        validate(&names(PERMISSIVE), "").is_ok() && validate(&names(&["apache-2.0"]), "").is_ok()
    );
    assert_eq!(blame(validate(&names(&["Apache2"]), "")), Blame::Usage);
}

/// The standard notice that stands for the whole GPL.
fn copyleft_header() -> String {
    "Copyright (C) 2020 Somebody\n\n\
     This program is free software: you can redistribute it and/or modify it under the terms of \
     the GNU General Public License as published by the Free Software Foundation, either version \
     3 of the License, or (at your option) any later version.\n\n\
     This program is distributed in the hope that it will be useful, but WITHOUT ANY WARRANTY; \
     without even the implied warranty of MERCHANTABILITY or FITNESS FOR A PARTICULAR PURPOSE. \
     See the GNU General Public License for more details.\n\n\
     You should have received a copy of the GNU General Public License along with this program. \
     If not, see <https://www.gnu.org/licenses/>.\n"
        .to_owned()
}

fn is_allowed(files: &[(&str, &str)]) -> bool {
    check(&detect(&Tree::of(files)), &names(PERMISSIVE)).is_ok()
}

#[test]
fn a_choice_in_one_file_needs_only_one_of_its_licences() {
    let gpl = copyleft_header();
    for text in [
        format!(
            "Calc is dual licensed. You may use it under the MIT license *or* the GPLv3.\n\n\
             {MIT}\n\n{gpl}"
        ),
        format!("Use this software under either of the following licences:\r\n\r\n{gpl}\n\n{MIT}"),
        format!("{MIT}\n\n--- OR ---\n\n{gpl}"),
        format!(
            "{MIT}\n\nAlternatively, you may use it under the GNU General Public License, version \
             2."
        ),
    ] {
        let classifier = (
            "PKG-INFO",
            "Classifier: License :: OSI Approved :: GNU General Public License (GPL)",
        );
        let found = expression(&[("LICENSE", &text), classifier]).unwrap();
        assert!(
            pattern!(r"^\S*GPL\S* OR MIT$").is_match(&found),
            "{found} from {text}"
        );
        assert!(is_allowed(&[("LICENSE", &text)]));
    }
}

#[test]
fn a_choice_between_two_files_is_read_from_a_third_or_from_metadata() {
    let gpl = copyleft_header();
    let texts = [("LICENSE-MIT", MIT), ("LICENSE-GPL", &gpl)];
    assert!(!is_allowed(&texts));
    for statement in [
        (
            "COPYING",
            "This project is dual-licensed under the GPL and MIT licenses.",
        ),
        (
            "README.md",
            "# Calc\n\nLicensed under either of\n\n * GPL, version 3\n * MIT license\n\n\
             at your option.",
        ),
        ("setup.py", "setup(license='MIT or GPLv3')"),
    ] {
        assert!(
            is_allowed(&[&texts[..], &[statement]].concat()),
            "{statement:?}"
        );
    }
}

#[test]
fn licences_that_both_apply_are_no_choice() {
    let gpl = copyleft_header();
    let offer = format!(
        "You may use this software under either the MIT license or the GPL.\n\n{MIT}\n\n{gpl}"
    );
    for text in [
        format!("{MIT}\n\n{gpl}"),
        format!(
            "Calc is dual licensed: parts of it are under the MIT license, and the rest is under \
             the GPL.\n\n{MIT}\n\n{gpl}"
        ),
        format!(
            "This software is under the MIT license if you earn nothing by it, or else the \
             GPL.\n\n{MIT}\n\n{gpl}"
        ),
        format!(
            "{gpl}\n\nThird-party code\n\nWidget is dual licensed: you may choose MIT or GPL.\n\n\
             {MIT}"
        ),
        format!("{offer}\n\nThe files in the folder solver/ are under the GPL only."),
        format!("{offer}\n\nThe Software may not be used for commercial purposes."),
    ] {
        assert!(!is_allowed(&[("LICENSE", &text)]), "{text}");
    }
    assert!(!is_allowed(&[
        ("LICENSE", &offer),
        ("vendor/solver/COPYING", &gpl)
    ]));
    assert!(!is_allowed(&[
        ("LICENSE", &offer),
        (
            "Cargo.toml",
            "[package]\nlicense = 'MIT AND GPL-3.0-or-later'"
        )
    ]));
    assert!(!is_allowed(&[
        ("LICENSE", &gpl),
        (
            "README.md",
            "It works with Widget, which is under MIT or GPL."
        )
    ]));
}
