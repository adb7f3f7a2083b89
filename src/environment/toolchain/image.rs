//! A service's two Dockerfiles: that of the task's environment, and the one that solves a `deploy` task.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{BUILD, DEPENDENCIES, Pinned};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::environment::{ToolchainEnvironment, package_steps, variable_steps};
use crate::sandbox::Environment as _;

/// The user's registries and certificates stay in this stage, in which no code of a package runs.
const FETCHING: &str = r#"ARG NPM_CONFIG_REGISTRY
ARG GOPROXY
# ca-bundle.pem, if present. recipe.json is there for builders that refuse a pattern which matches nothing.
COPY [cr]*.*[mn] /tmp/
"#;
const TRUST: &str = "if [ -f /tmp/ca-bundle.pem ]; then export SSL_CERT_FILE=/tmp/ca-bundle.pem \
    NODE_EXTRA_CA_CERTS=/tmp/ca-bundle.pem CARGO_HTTP_CAINFO=/tmp/ca-bundle.pem; fi; ";
const LABEL: &str = "ARG TASKMINE_OWNER\nLABEL org.taskmine.owner=${TASKMINE_OWNER}\n";

/// What a `deploy` task's solution adds.
pub struct Deployment {
    pub files: Tree,
    pub base_images: Vec<String>,
}

pub fn packages(environment: &ToolchainEnvironment) -> Result<String> {
    let ToolchainEnvironment { service, python, .. } = environment;
    let servers = service.servers.iter().map(|it| it.description()).collect::<Result<Vec<_>>>()?;
    let mut system = format!("FROM ${{BASE_IMAGE}} AS system\n{LABEL}");
    system += &apt(servers.iter().filter_map(|it| it.package).map(Into::into).collect());
    for (image, program) in servers.iter().filter_map(|it| it.image) {
        system += &format!("COPY --from={image} {program} {program}\n");
    }
    system += &toolchain_steps(environment)?;
    let mut last = String::new();
    if let Some(toolchain) = &service.toolchain {
        system += &format!(
            "\nFROM system AS fetched\n{FETCHING}{}",
            fetch_steps(environment, toolchain, "dependencies", TRUST)?
        );
        last = format!("COPY --from=fetched {DEPENDENCIES} {DEPENDENCIES}\n{}", warm_steps(environment, toolchain)?);
    }
    let variables = environment.variables();
    let profile = format!("echo 'PATH={}' > /etc/profile.d/zz-service.sh", variables["PATH"]);
    let steps = package_steps(python, &format!("{system}\n"), "system");
    Ok(format!("{steps}{last}{}{}COPY service /opt/service\n", variable_steps(&variables), run(&profile)))
}

impl Deployment {
    pub fn of(environment: &ToolchainEnvironment, registration: &Tree) -> Result<Self> {
        let ToolchainEnvironment { service, python, .. } = environment;
        let (mut files, base) = (Tree::default(), python.recipe.base_image.clone());
        let mut text = format!("FROM {base}\n{}", toolchain_steps(environment)?);
        let mut last = service.build.clone();
        if let Some(toolchain) = &service.toolchain {
            files.graft("deploy/", &environment.manifests);
            text += &(fetch_steps(environment, toolchain, "deploy", "")? + &warm_steps(environment, toolchain)?);
            last.insert(0, format!("if [ -d {DEPENDENCIES}/warm ]; then cp -a {DEPENDENCIES}/warm {BUILD}; fi"));
        } else {
            // Those that have no wheel were built from their sources, and are again.
            let built = python
                .unindexed
                .iter()
                .filter(|(path, _)| path.ends_with(".dist-info/RECORD") && !registration.contains(path));
            let built = built.filter_map(|(path, _)| pattern!(r"/([\w.]+)-([\w.!+]+)\.dist-info/").captures(path));
            let lines = python.lock.iter().cloned().chain(built.map(|it| format!("{}=={}", &it[1], &it[2])));
            let words: String =
                lines.map(|it| format!(" \\\n    {}", shlex::try_quote(&it).unwrap_or_default())).collect();
            text += &format!("RUN python -m pip install --no-cache-dir --no-deps{words}\n");
            let roots: Vec<_> = python.recipe.import_roots.iter().map(|root| format!("/testbed/{root}")).collect();
            text += &variable_steps(&BTreeMap::from([("PYTHONPATH".into(), roots.join(":"))]));
            let is_packaged = registration.paths().any(|path| path.ends_with("/RECORD"));
            last.splice(0..0, is_packaged.then(|| "python -m pip install --no-cache-dir --no-deps -e .".to_owned()));
        }
        text += &format!("WORKDIR /testbed\nCOPY . .\n{}", variable_steps(&service.variables));
        text.extend(last.iter().map(|it| run(it)));
        let commands: Vec<_> = service.setup.iter().chain([&service.start]).map(|it| format!("( {it}\n)")).collect();
        text += &format!("EXPOSE {}\nCMD {}\n", service.port, serde_json::json!(["sh", "-c", commands.join(" && ")]));
        files.put("Dockerfile", text);
        let toolchain = service.toolchain.as_ref().and_then(Pinned::image).map(|it| it.0);
        Ok(Self { files, base_images: [base].into_iter().chain(toolchain).collect() })
    }
}

fn toolchain_steps(environment: &ToolchainEnvironment) -> Result<String> {
    let service = &environment.service;
    let Some(toolchain) = &service.toolchain else { return Ok(apt(service.packages.clone())) };
    let mut steps = apt([&*toolchain.description()?.packages, &service.packages].concat());
    if let Some((image, folder)) = toolchain.image() {
        steps += &format!("COPY --from={image} {folder} {}\n", toolchain.place());
    }
    let path = toolchain.variables(&toolchain.place(), DEPENDENCIES, BUILD).1.into_iter().map(|it| it + ":");
    Ok(steps + &format!("ENV PATH={}$PATH\n", path.collect::<String>()))
}

fn fetch_steps(environment: &ToolchainEnvironment, toolchain: &Pinned, folder: &str, lead: &str) -> Result<String> {
    let description = toolchain.description()?;
    Ok(match description.fetch.as_ref().filter(|_| !environment.manifests.is_empty()) {
        Some(fetch) => {
            let tool = apt(description.fetcher.iter().cloned().collect());
            format!("{tool}COPY {folder} {DEPENDENCIES}\n{}", run(&format!("{lead}cd {DEPENDENCIES} && {fetch}")))
        }
        None => run(&format!("mkdir -p {DEPENDENCIES}")),
    })
}

fn warm_steps(environment: &ToolchainEnvironment, toolchain: &Pinned) -> Result<String> {
    let mut steps = variable_steps(&toolchain.variables(&toolchain.place(), DEPENDENCIES, BUILD).0);
    steps.extend(
        environment.warming().map(|script| run(&format!("set -e; cd {DEPENDENCIES}\n{script}\nchmod -R a+rX ."))),
    );
    steps.extend(
        toolchain
            .description()?
            .link
            .iter()
            .map(|(folder, place)| run(&format!("ln -s {DEPENDENCIES}/{folder} {place}"))),
    );
    Ok(steps)
}

fn apt(packages: Vec<String>) -> String {
    let install = "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends";
    if packages.is_empty() {
        String::new()
    } else {
        format!("RUN {install} {} && rm -rf /var/lib/apt/lists/*\n", packages.join(" "))
    }
}

/// In the form of a JSON list, in which a command's text cannot become another instruction.
fn run(command: &str) -> String {
    format!("RUN {}\n", serde_json::json!(["sh", "-c", command]))
}
