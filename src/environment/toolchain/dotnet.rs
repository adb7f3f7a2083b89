//! The .NET SDK and NuGet.

use serde::{Deserialize, Serialize};

use super::Toolchain;
use crate::base::text::pattern;
use crate::base::tree::Tree;

pub const TOOLCHAIN: Toolchain = Toolchain {
    name: "dotnet",
    languages: &["csharp"],
    program: "dotnet",
    version_argument: "--version",
    advice: "install the .NET SDK, such as conda-forge's packages dotnet-sdk and dotnet-aspnetcore",
    is_bound_to_major: true,
    // Only the newest feature band of an SDK gets images, and distributions stay with the first.
    image: Some((
        "mcr.microsoft.com/dotnet/sdk:{major_minor}",
        "/usr/share/dotnet",
    )),
    path: &["{home}"],
    variables: &[
        ("DOTNET_ROOT", "{home}"),
        ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
        ("DOTNET_NOLOGO", "1"),
        ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
        ("DOTNET_EnableWriteXorExecute", "0"),
        ("DOTNET_GCHeapHardLimit", "0x40000000"),
    ],
    fetch: Some(FETCH),
    manifests,
    ..Toolchain::BLANK
};

const FETCH: &str = "DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 dotnet \
                     restore --packages packages && rm -rf obj";

/// The parts of a `.csproj` file that are kept. All else is skipped when it is read.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Project {
    #[serde(rename = "@Sdk", skip_deserializing)]
    sdk: &'static str,
    property_group: Vec<PropertyGroup>,
    item_group: Vec<ItemGroup>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PropertyGroup {
    target_framework: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ItemGroup {
    package_reference: Vec<PackageReference>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct PackageReference {
    #[serde(rename = "@Include")]
    name: String,
    #[serde(rename = "@Version", alias = "Version")]
    version: String,
}

/// MSBuild would evaluate a `$(...)` in any value, so only plain names and versions pass.
fn manifests(project: &Tree) -> Option<Tree> {
    let mut frameworks = Vec::new();
    let mut packages = Vec::new();
    for path in project
        .paths()
        .filter(|path| path.ends_with(".csproj") && !pattern!("(?i)test").is_match(path))
    {
        let Ok(declared) = quick_xml::de::from_str::<Project>(&project.text(path)?) else {
            continue;
        };
        frameworks.extend(
            declared
                .property_group
                .into_iter()
                .filter_map(|group| group.target_framework),
        );
        packages.extend(
            declared
                .item_group
                .into_iter()
                .flat_map(|group| group.package_reference),
        );
    }
    let framework = frameworks
        .into_iter()
        .find(|name| pattern!(r"^[\w.]+$").is_match(name))?;
    let is_plain = |text: &str| pattern!(r"^[\w.*-]+$").is_match(text);
    packages.retain(|package| is_plain(&package.name) && is_plain(&package.version));
    if packages.is_empty() {
        return None;
    }
    let manifest = Project {
        sdk: "Microsoft.NET.Sdk",
        property_group: vec![PropertyGroup {
            target_framework: Some(framework),
        }],
        item_group: vec![ItemGroup {
            package_reference: packages,
        }],
    };
    Some(Tree::of(&[(
        "dependencies.csproj",
        &quick_xml::se::to_string(&manifest).ok()?,
    )]))
}
