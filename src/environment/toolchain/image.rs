//! A service's two Dockerfiles: that of the task's environment, and the one that solves a `deploy`
//! task.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{BUILD, DEPENDENCIES, Pinned, Places};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::environment::servers::Server;
use crate::environment::{PythonEnvironment, ToolchainEnvironment, package_steps, variable_steps};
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

/// The task's Dockerfile, up to its workspace.
pub fn packages(environment: &ToolchainEnvironment) -> Result<String> {
    let ToolchainEnvironment {
        service, python, ..
    } = environment;
    let servers = service
        .servers
        .iter()
        .map(Server::description)
        .collect::<Result<Vec<_>>>()?;
    let mut early_stages = format!("FROM ${{BASE_IMAGE}} AS system\n{LABEL}");
    early_stages += &apt(&Vec::from_iter(
        servers.iter().filter_map(|server| server.package),
    ));
    for (image, program) in servers.iter().filter_map(|server| server.image) {
        early_stages += &format!("COPY --from={image} {program} {program}\n");
    }
    early_stages += &toolchain_steps(environment)?;

    let mut dependency_steps = String::new();
    if let Some(toolchain) = &service.toolchain {
        let fetching = fetch_steps(environment, toolchain, "dependencies", TRUST)?;
        early_stages += &format!("\nFROM system AS fetched\n{FETCHING}{fetching}");
        dependency_steps = format!(
            "COPY --from=fetched {DEPENDENCIES} {DEPENDENCIES}\n{}",
            warm_steps(environment, toolchain)?
        );
    }
    let variables = environment.variables();
    let steps = [
        package_steps(python, &format!("{early_stages}\n"), "system"),
        dependency_steps,
        variable_steps(&variables),
        // A login shell would otherwise lose the path.
        run(&format!(
            "echo 'PATH={}' > /etc/profile.d/zz-service.sh",
            variables["PATH"]
        )),
        "COPY service /opt/service\n".into(),
    ];
    Ok(steps.concat())
}

impl Deployment {
    /// `registration` has the files of the environment that register a Python project itself.
    pub fn of(environment: &ToolchainEnvironment, registration: &Tree) -> Result<Self> {
        let ToolchainEnvironment {
            service, python, ..
        } = environment;
        let mut files = Tree::default();
        let mut base_images = vec![python.recipe.base_image.clone()];
        let mut dockerfile = format!(
            "FROM {}\n{}",
            python.recipe.base_image,
            toolchain_steps(environment)?
        );
        let mut build_commands = Vec::new();
        if let Some(toolchain) = &service.toolchain {
            base_images.extend(toolchain.image().map(|(image, _)| image));
            files.graft("deploy/", &environment.manifests);
            dockerfile += &fetch_steps(environment, toolchain, "deploy", "")?;
            dockerfile += &warm_steps(environment, toolchain)?;
            build_commands.push(format!(
                "if [ -d {DEPENDENCIES}/warm ]; then cp -a {DEPENDENCIES}/warm {BUILD}; fi"
            ));
        } else {
            dockerfile += &pip_steps(python, registration);
            if registration.paths().any(|path| path.ends_with("/RECORD")) {
                build_commands.push("python -m pip install --no-cache-dir --no-deps -e .".into());
            }
        }
        dockerfile += &format!(
            "WORKDIR /testbed\nCOPY . .\n{}",
            variable_steps(&service.variables)
        );
        dockerfile.extend(
            build_commands
                .iter()
                .chain(&service.build)
                .map(|command| run(command)),
        );

        let start_commands: Vec<_> = service
            .setup
            .iter()
            .chain([&service.start])
            .map(|command| format!("( {command}\n)"))
            .collect();
        dockerfile += &format!(
            "EXPOSE {}\nCMD {}\n",
            service.port,
            serde_json::json!(["sh", "-c", start_commands.join(" && ")])
        );
        files.put("Dockerfile", dockerfile);
        Ok(Self { files, base_images })
    }
}

fn pip_steps(python: &PythonEnvironment, registration: &Tree) -> String {
    // The packages that have no wheel were built from their sources, and are again.
    let records = python
        .unindexed
        .paths()
        .filter(|path| !registration.contains(path));
    let built = records
        .filter_map(|path| pattern!(r"/([\w.]+)-([\w.!+]+)\.dist-info/RECORD$").captures(path));
    let requirements = python
        .lock
        .iter()
        .cloned()
        .chain(built.map(|record| format!("{}=={}", &record[1], &record[2])));
    let arguments: String = requirements
        .map(|line| format!(" \\\n    {}", shlex::try_quote(&line).unwrap_or_default()))
        .collect();
    let roots: Vec<_> = python
        .recipe
        .import_roots
        .iter()
        .map(|root| format!("/testbed/{root}"))
        .collect();
    let import_path = variable_steps(&BTreeMap::from([("PYTHONPATH".into(), roots.join(":"))]));
    format!("RUN python -m pip install --no-cache-dir --no-deps{arguments}\n{import_path}")
}

fn toolchain_steps(environment: &ToolchainEnvironment) -> Result<String> {
    let service = &environment.service;
    let own_packages: Vec<_> = service.packages.iter().map(String::as_str).collect();
    let Some(toolchain) = &service.toolchain else {
        return Ok(apt(&own_packages));
    };
    let home = toolchain.place();
    let mut steps = apt(&[toolchain.description()?.packages, &own_packages].concat());
    if let Some((image, folder)) = toolchain.image() {
        steps += &format!("COPY --from={image} {folder} {home}\n");
    }
    let path: String = toolchain
        .path(&Places::in_image(&home))
        .into_iter()
        .map(|folder| folder + ":")
        .collect();
    Ok(steps + &format!("ENV PATH={path}$PATH\n"))
}

/// The manifests lie in `folder` of the build's context. `preamble` is shell code that runs before
/// the download.
fn fetch_steps(
    environment: &ToolchainEnvironment,
    toolchain: &Pinned,
    folder: &str,
    preamble: &str,
) -> Result<String> {
    let description = toolchain.description()?;
    let Some(fetch) = description
        .fetch
        .filter(|_| !environment.manifests.is_empty())
    else {
        return Ok(run(&format!("mkdir -p {DEPENDENCIES}")));
    };
    let download = run(&format!("{preamble}cd {DEPENDENCIES} && {fetch}"));
    Ok(format!(
        "{}COPY {folder} {DEPENDENCIES}\n{download}",
        apt(description.fetcher.as_slice())
    ))
}

fn warm_steps(environment: &ToolchainEnvironment, toolchain: &Pinned) -> Result<String> {
    let mut steps = variable_steps(&toolchain.variables(&Places::in_image(&toolchain.place())));
    if let Some(script) = environment.warming() {
        steps += &run(&format!(
            "set -e; cd {DEPENDENCIES}\n{script}\nchmod -R a+rX ."
        ));
    }
    if let Some((folder, place)) = toolchain.description()?.link {
        steps += &run(&format!("ln -s {DEPENDENCIES}/{folder} {place}"));
    }
    Ok(steps)
}

fn apt(packages: &[&str]) -> String {
    if packages.is_empty() {
        return String::new();
    }
    let install = "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
         --no-install-recommends";
    format!(
        "RUN {install} {} && rm -rf /var/lib/apt/lists/*\n",
        packages.join(" ")
    )
}

/// A `RUN` instruction in the form of a JSON list, in which a command's text cannot become another
/// instruction.
fn run(command: &str) -> String {
    format!("RUN {}\n", serde_json::json!(["sh", "-c", command]))
}
