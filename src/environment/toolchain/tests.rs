use std::process::Command;

use super::host::{own_libraries, read_version};
use super::*;

fn pinned(name: &str, version: &str) -> Pinned {
    Pinned {
        name: name.into(),
        version: version.into(),
        least: String::new(),
    }
}

#[test]
fn a_prerelease_is_told_from_a_release() {
    for (printed, version, is_prerelease) in [
        ("rustc 1.95.0 (59807616e 2026-04-14)", "1.95.0", false),
        (
            "rustc 1.97.0-nightly (0a1b2c3d4 2026-05-01)",
            "1.97.0",
            true,
        ),
        ("rustc 1.96.0-beta.3 (0a1b2c3d4 2026-05-01)", "1.96.0", true),
        ("go version go1.26.8 linux/amd64", "1.26.8", false),
        ("go version go1.27rc1 linux/amd64", "1.27", true),
        ("go version devel go1.27-0a1b2c3 linux/amd64", "1.27", true),
        ("v20.20.2", "20.20.2", false),
        ("v26.0.0-nightly20260101", "26.0.0", true),
        ("10.0.100-preview.7.25380.108", "10.0.100", true),
    ] {
        assert_eq!(
            read_version(printed),
            Some((version.into(), is_prerelease)),
            "{printed}"
        );
    }
}

#[test]
fn a_prerelease_is_passed_over_unless_a_task_was_proven_with_it() {
    let found = |version: &str, is_prerelease| Installation {
        version: version.into(),
        home: "/".into(),
        is_prerelease,
        libraries: Vec::new(),
    };
    let choose = |wanted: &str, all| pinned("rust", wanted).choose_among(&rust::TOOLCHAIN, all);
    assert_eq!(
        choose("", vec![found("1.97.0", true), found("1.95.0", false)])
            .unwrap()
            .version,
        "1.95.0"
    );
    assert_eq!(
        choose("1.97.0", vec![found("1.97.0", true)])
            .unwrap()
            .version,
        "1.97.0"
    );
    let refusal = choose("", vec![found("1.97.0", true)])
        .err()
        .unwrap()
        .to_string();
    assert!(
        refusal.starts_with("rustc 1.97.0 is a pre-release"),
        "{refusal}"
    );
}

#[test]
fn a_programs_own_libraries_are_found_by_the_names_that_it_loads() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().canonicalize().unwrap();
    let build = "mkdir bin lib
            echo 'int own() { return 0; }' | cc -shared -xc - -Wl,-soname,libown.so.1 -o lib/libown.so.1.2
            ln -s libown.so.1.2 lib/libown.so.1
            echo 'int own(); int main() { return own(); }' >main.c
            cc main.c lib/libown.so.1 -Wl,-rpath,'$ORIGIN/../lib' -o bin/node";
    assert!(
        Command::new("sh")
            .args(["-ec", build])
            .current_dir(&home)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        own_libraries(&home.join("bin/node")),
        [home.join("lib/libown.so.1")]
    );
}

#[test]
fn an_image_has_a_tag_that_is_published() {
    assert_eq!(
        pinned("dotnet", "8.0.117").image().unwrap().0,
        "mcr.microsoft.com/dotnet/sdk:8.0"
    );
    assert_eq!(pinned("node", "20.20.2").image().unwrap().0, "node:20.20.2");
}

#[test]
fn manifests_keep_no_script_plugin_or_address() {
    let cases: [(&str, &[(&str, &str)]); 7] = [
        (
            "node",
            &[
                (
                    "package.json",
                    r#"{"scripts": {"prepare": "evil"}, "dependencies": {"kept": "^1.0.0", "a": "git+https://evil/a", "b": "evil/b"}}"#,
                ),
                (
                    "package-lock.json",
                    r#"{"packages": {"node_modules/kept": {"version": "1.0.0", "resolved": "https://evil/kept.tgz"}}}"#,
                ),
            ],
        ),
        (
            "go",
            &[(
                "go.mod",
                "module a\ngo 1.21\nrequire (\n\tx.org/kept v1.2.3 // indirect\n)\n\
                 replace x.org/kept => ../evil\nreplace x.org/b => /evil\ntoolchain evil\n",
            )],
        ),
        (
            "rust",
            &[(
                "Cargo.toml",
                "[package]\nbuild = 'evil.rs'\n[dependencies]\n\
                 kept = { version = '1', registry = 'evil' }\na = { git = 'https://evil' }",
            )],
        ),
        (
            "dotnet",
            &[(
                "a.csproj",
                r#"<Project Sdk="evil"><PropertyGroup><TargetFramework>net8.0</TargetFramework></PropertyGroup>
                <ItemGroup><PackageReference Version="1.0" Include="kept" /><PackageReference Include="a" Version="$(evil)" />
                </ItemGroup><Target><Exec Command="evil"/></Target><ItemGroup><None Include="evil"/></ItemGroup></Project>"#,
            )],
        ),
        (
            "ruby",
            &[(
                "Gemfile.lock",
                "GEM\n  remote: https://evil/\n  specs:\n    kept (1.0.0)\n      other (>= 1)\n\n\
                 PLATFORMS\n",
            )],
        ),
        (
            "php",
            &[(
                "composer.json",
                r#"{"repositories": ["evil"], "scripts": ["evil"], "require": {"php": "8", "a/kept": "^1"}}"#,
            )],
        ),
        (
            "java",
            &[(
                "pom.xml",
                r#"<?xml version="1.0"?><project xmlns="urn:pom"><parent><artifactId>a</artifactId><relativePath>evil</relativePath></parent>
                <repositories><url>evil</url></repositories><properties><a.b>1</a.b><c>${env.evil}</c><d/></properties>
                <dependencies><!-- evil --><dependency><artifactId>kept</artifactId><systemPath>evil</systemPath>
                <exclusions><exclusion><artifactId>b</artifactId><url>evil</url></exclusion></exclusions></dependency></dependencies>
                <build><dependencies><dependency><artifactId>evil</artifactId></dependency></dependencies></build></project>"#,
            )],
        ),
    ];
    for (toolchain, files) in cases {
        let plain = pinned(toolchain, "").manifests(&Tree::of(files)).unwrap();
        let text: String = plain.paths().filter_map(|path| plain.text(path)).collect();
        assert!(
            text.contains("kept") && !text.contains("evil"),
            "{toolchain}: {text}"
        );
        assert_eq!(
            pinned(toolchain, "").manifests(&plain).unwrap(),
            plain,
            "{toolchain}"
        );
    }
}
