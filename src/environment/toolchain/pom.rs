//! The parts of a `pom.xml` that taskmine reads. All else, such as plugins and repositories, is
//! skipped, and so is never written again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::text::pattern;

#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default, rename = "project", rename_all = "camelCase")]
pub struct Pom {
    model_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Artifact>,
    pub group_id: String,
    pub artifact_id: String,
    pub version: String,
    pub properties: BTreeMap<String, Property>,
    pub dependency_management: Management,
    pub dependencies: Dependencies,
    #[serde(skip_serializing)]
    pub modules: Modules,
    #[serde(skip_serializing)]
    pub build: Build,
}

#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Management {
    pub dependencies: Dependencies,
}

#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Dependencies {
    pub dependency: Vec<Artifact>,
}

#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Artifact {
    pub group_id: String,
    pub artifact_id: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    pub form: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub classifier: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub scope: String,
    #[serde(skip_serializing_if = "Exclusions::is_empty")]
    pub exclusions: Exclusions,
}

#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Exclusions {
    pub exclusion: Vec<Artifact>,
}

/// An element's own text. Any elements inside it are skipped.
#[derive(Clone, Serialize, Deserialize)]
pub struct Property {
    #[serde(rename = "$text", default)]
    pub text: String,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default)]
pub struct Modules {
    pub module: Vec<String>,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Build {
    pub source_directory: Option<String>,
    pub test_source_directory: Option<String>,
}

impl Pom {
    pub fn parse(text: &str) -> Result<Self, quick_xml::DeError> {
        quick_xml::de::from_str(text)
    }

    /// The text of a project that has nothing but these dependencies.
    pub fn of_dependencies(mut self) -> Option<String> {
        self.model_version = "4.0.0".into();
        self.group_id = "taskmine".into();
        self.artifact_id = "dependencies".into();
        self.version = "0".into();
        self.properties.retain(|name, value| {
            keep_if_plain(&mut value.text);
            pattern!(r"^[A-Za-z_][\w.-]*$").is_match(name) && !value.text.is_empty()
        });
        let managed = &mut self.dependency_management.dependencies.dependency;
        let artifacts = self.dependencies.dependency.iter_mut().chain(managed);
        artifacts
            .chain(&mut self.parent)
            .for_each(Artifact::make_plain);
        quick_xml::se::to_string(&self).ok()
    }
}

impl Artifact {
    fn make_plain(&mut self) {
        let Self {
            group_id,
            artifact_id,
            version,
            form,
            classifier,
            scope,
            exclusions,
        } = self;
        [group_id, artifact_id, version, form, classifier, scope]
            .into_iter()
            .for_each(keep_if_plain);
        exclusions.exclusion.iter_mut().for_each(Self::make_plain);
    }
}

impl Exclusions {
    fn is_empty(&self) -> bool {
        self.exclusion.is_empty()
    }
}

/// A value may name a property, but none of the user's environment, which Maven would send to a
/// registry.
fn keep_if_plain(value: &mut String) {
    let plain = pattern!(r"^[\w.${},()\[\]*+-]+$").find(value.trim());
    let plain = plain.filter(|found| !found.as_str().contains("${env"));
    *value = plain.map_or("", |found| found.as_str()).to_owned();
}
