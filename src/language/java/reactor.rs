//! A Maven project's modules, and the one manifest that names what all of them need.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::tree::{Tree, folder_within};
use crate::environment::toolchain::pom::{Artifact, Pom};
use crate::task::SuiteModule;

/// Each `pom.xml` by its folder, so that parents come first.
pub struct Reactor(BTreeMap<String, Pom>);

impl Reactor {
    pub fn read(tree: &Tree) -> Result<Self> {
        let mut poms = BTreeMap::new();
        let mut waiting = vec![String::new()];
        while let Some(folder) = waiting.pop() {
            let path = format!("{folder}pom.xml");
            let Some(text) = tree.text(&path).filter(|_| !poms.contains_key(&folder)) else {
                continue;
            };
            let pom = match Pom::parse(&text) {
                Ok(pom) => pom,
                Err(error) => fail!(Broken, "its {path} cannot be read: {error}"),
            };
            let inner = pom.modules.module.iter();
            waiting.extend(inner.filter_map(|name| folder_within(&folder, name.trim())));
            poms.insert(folder, pom);
        }
        Ok(Self(poms))
    }

    pub fn modules(&self) -> Vec<SuiteModule> {
        self.0
            .iter()
            .map(|(folder, pom)| self.module(folder, pom))
            .collect()
    }

    /// Whether the real code of some module uses the one in this folder.
    pub fn is_used_by_real_code(&self, folder: &str, is_real: &dyn Fn(&str) -> bool) -> bool {
        let real = self.0.iter().filter(|(folder, _)| is_real(folder));
        let mut dependencies = real.flat_map(|(_, pom)| &pom.dependencies.dependency);
        dependencies.any(|used| used.scope.trim() != "test" && self.folder_of(used) == Some(folder))
    }

    /// The newest version of Java that one of these modules is written for.
    pub fn least_version(&self, folders: &BTreeSet<&str>) -> String {
        let properties = self.lineage(folders).flat_map(|pom| &pom.properties);
        let is_version = pattern!(r"^(maven\.compiler\.(release|source)|java\.version)$");
        let named = properties.filter(|(name, _)| is_version.is_match(name));
        let newest = named
            .filter_map(|(_, value)| value.text.trim().parse::<u32>().ok())
            .max();
        newest
            .map(|version| version.to_string())
            .unwrap_or_default()
    }

    /// A `pom.xml` with all that these modules and their tests take from elsewhere.
    pub fn dependencies(&self, folders: &BTreeSet<&str>) -> Tree {
        let mut merged = Pom::default();
        for pom in self.lineage(folders) {
            let foreign_parent = pom
                .parent
                .clone()
                .filter(|parent| self.folder_of(parent).is_none());
            merged.parent = merged.parent.or(foreign_parent);
            merged.properties.extend(pom.properties.clone());
            self.add_foreign(
                &mut merged.dependencies.dependency,
                &pom.dependencies.dependency,
            );
            let managed = &mut merged.dependency_management.dependencies.dependency;
            self.add_foreign(managed, &pom.dependency_management.dependencies.dependency);
        }
        // A release of the project itself would hold the solution.
        let releases = self.0.values().map(|pom| Artifact {
            group_id: group_of(pom).into(),
            artifact_id: pom.artifact_id.clone(),
            ..Artifact::default()
        });
        for dependency in &mut merged.dependencies.dependency {
            dependency.scope = "compile".into();
            dependency.exclusions.exclusion.extend(releases.clone());
        }
        for managed in &mut merged.dependency_management.dependencies.dependency {
            if managed.scope.trim() != "import" {
                managed.scope.clear();
            }
        }
        Tree::of(&[("pom.xml", &merged.of_dependencies().unwrap_or_default())])
    }

    fn add_foreign(&self, known: &mut Vec<Artifact>, more: &[Artifact]) {
        let key = |each: &Artifact| {
            [&each.group_id, &each.artifact_id, &each.classifier].map(|part| part.trim().to_owned())
        };
        for artifact in more {
            let is_new = known.iter().all(|other| key(other) != key(artifact));
            if is_new && self.folder_of(artifact).is_none() && artifact.scope.trim() != "system" {
                known.push(artifact.clone());
            }
        }
    }

    /// These modules with their parents.
    fn lineage(&self, folders: &BTreeSet<&str>) -> impl Iterator<Item = &Pom> {
        let parent = |folder: &&str| self.folder_of(self.0[*folder].parent.as_ref()?);
        let with_parents = |folder| std::iter::successors(Some(folder), parent).take(self.0.len());
        let own = self
            .0
            .keys()
            .map(String::as_str)
            .filter(|folder| folders.contains(folder));
        let all: BTreeSet<_> = own.flat_map(with_parents).collect();
        all.into_iter().map(|folder| &self.0[folder])
    }

    /// The folder of the module that an artifact is, if it is the project's own.
    fn folder_of(&self, artifact: &Artifact) -> Option<&str> {
        let is_meant = |pom: &Pom| {
            let group = artifact.group_id.trim();
            pom.artifact_id.trim() == artifact.artifact_id.trim()
                && (group == group_of(pom) || group.contains("${"))
        };
        let (folder, _) = self.0.iter().find(|(_, pom)| is_meant(pom))?;
        Some(folder)
    }

    fn module(&self, folder: &str, pom: &Pom) -> SuiteModule {
        let place = |given: &Option<String>, usual: &str| {
            let given = given.as_ref().and_then(|path| {
                folder_within(
                    folder,
                    &pattern!(r"^\$\{(project\.)?basedir\}").replace(path.trim(), "."),
                )
            });
            given.unwrap_or_else(|| format!("{folder}{usual}"))
        };
        let own = BTreeSet::from([folder]);
        let dependencies = self
            .lineage(&own)
            .flat_map(|pom| &pom.dependencies.dependency);
        let needs = dependencies.filter_map(|used| self.folder_of(used));
        SuiteModule {
            folder: folder.into(),
            // A template compiles as it is, with its placeholders in strings.
            sources: vec![
                place(&pom.build.source_directory, "src/main/java/"),
                format!("{folder}src/main/java-templates/"),
            ],
            tests: place(&pom.build.test_source_directory, "src/test/java/"),
            resources: ["test", "main"]
                .map(|part| format!("{folder}src/{part}/resources/"))
                .into(),
            needs: needs
                .filter(|needed| *needed != folder)
                .map(String::from)
                .collect(),
        }
    }
}

fn group_of(pom: &Pom) -> &str {
    let inherited = pom.parent.as_ref().filter(|_| pom.group_id.is_empty());
    inherited
        .map_or(&pom.group_id, |parent| &parent.group_id)
        .trim()
}
