//! The JDK and Maven.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Toolchain;
use crate::base::text::pattern;
use crate::base::tree::Tree;

pub const TOOLCHAIN: Toolchain = Toolchain {
    name: "java",
    languages: &["java"],
    program: "javac",
    version_argument: "--version",
    advice: "install it with `apt-get install default-jdk-headless`",
    packages: &["default-jdk-headless"],
    etc_entries: Some("^java"),
    variables: &[(
        "JAVA_TOOL_OPTIONS",
        "-Xmx1g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    )],
    fetch: Some(FETCH),
    fetcher: Some("maven"),
    manifests,
    ..Toolchain::BLANK
};

const FETCH: &str = "mvn --batch-mode --quiet dependency:copy-dependencies -DincludeScope=runtime \
     -DoutputDirectory=jars";

/// The parts of a `pom.xml` that are kept. All else, such as plugins and repositories, is skipped
/// when it is read.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename = "project", rename_all = "camelCase")]
struct Pom {
    model_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<Fields>,
    group_id: String,
    artifact_id: String,
    version: String,
    properties: Fields,
    dependency_management: Management,
    dependencies: Dependencies,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Management {
    dependencies: Dependencies,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Dependencies {
    dependency: Vec<Fields>,
}

/// The children of an element, by their names.
type Fields = BTreeMap<String, Field>;

/// An element's own text. Any elements inside it, such as exclusions, are skipped.
#[derive(Serialize, Deserialize)]
struct Field {
    #[serde(rename = "$text", default)]
    text: String,
}

const COORDINATES: [&str; 7] = [
    "groupId",
    "artifactId",
    "version",
    "type",
    "classifier",
    "scope",
    "optional",
];

fn manifests(project: &Tree) -> Option<Tree> {
    let declared: Pom = quick_xml::de::from_str(&project.text("pom.xml")?).ok()?;
    if declared.dependencies.dependency.is_empty() {
        return None;
    }
    let mut manifest = Pom {
        model_version: "4.0.0".into(),
        group_id: "taskmine".into(),
        artifact_id: "dependencies".into(),
        version: "0".into(),
        ..declared
    };
    manifest
        .properties
        .retain(|name, field| pattern!(r"^[\w.-]+$").is_match(name) && is_plain(field));
    let managed = &mut manifest.dependency_management.dependencies.dependency;
    for artifact in manifest
        .dependencies
        .dependency
        .iter_mut()
        .chain(managed)
        .chain(&mut manifest.parent)
    {
        artifact.retain(|name, field| COORDINATES.contains(&name.as_str()) && is_plain(field));
    }
    Some(Tree::of(&[(
        "pom.xml",
        &quick_xml::se::to_string(&manifest).ok()?,
    )]))
}

/// A value may name a property, but none of the user's environment, which Maven would send to a
/// registry.
fn is_plain(field: &Field) -> bool {
    pattern!(r"^[\w.${},()\[\]-]+$").is_match(&field.text) && !field.text.contains("${env")
}
