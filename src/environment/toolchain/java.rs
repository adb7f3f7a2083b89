//! The JDK and Maven.

use super::Toolchain;
use super::pom::Pom;
use crate::base::tree::Tree;

/// Maven runs the extensions of a project's parents. So the manifest is never the project, but a
/// dependency of an empty one, for which this defines the command `resolve`.
macro_rules! resolver {
    () => {
        r#"set -e; mkdir resolver; cd resolver; version=$(cksum <../pom.xml | tr ' ' -)
mvn --batch-mode --quiet org.apache.maven.plugins:maven-install-plugin:3.1.2:install-file -Dfile=../pom.xml -Dpackaging=pom -DgroupId=taskmine -DartifactId=dependencies -Dversion="$version"
manifest="<groupId>taskmine</groupId><artifactId>dependencies</artifactId><version>$version</version><type>pom</type>"
echo "<project><modelVersion>4.0.0</modelVersion><groupId>taskmine</groupId><artifactId>resolver</artifactId><version>0</version>
<dependencyManagement><dependencies><dependency>$manifest<scope>import</scope></dependency></dependencies></dependencyManagement>
<dependencies><dependency>$manifest</dependency></dependencies></project>" >pom.xml
resolve() { goal=$1; shift; mvn --batch-mode --quiet "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:$goal" -DexcludeTypes=pom -DincludeScope=runtime "$@"; }
"#
    };
}

pub const TOOLCHAIN: Toolchain = Toolchain {
    name: "java",
    languages: &["java"],
    program: "javac",
    version_argument: "--version",
    advice: "install a JDK and Maven, as with `apt-get install default-jdk-headless maven`",
    least_version: "11",
    packages: &["default-jdk-headless"],
    etc_entries: Some("^java"),
    variables: &[(
        "JAVA_TOOL_OPTIONS",
        "-Xmx1g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    )],
    lock: Some(LOCK),
    fetch: Some(FETCH),
    fetcher: Some("maven"),
    manifests,
    ..Toolchain::BLANK
};

/// Names every jar with its version. Surefire would bring the launcher and the engine of JUnit 5.
const LOCK: &str = concat!(
    resolver!(),
    r#"resolve list -DoutputFile=list
awk -F: 'function jar(group, name, type, classifier, version) {
  if (!seen[group, name, classifier]++) print "<dependency><groupId>" group "</groupId><artifactId>" name "</artifactId><version>" version "</version><type>" type "</type><classifier>" classifier "</classifier><exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>"
}
BEGIN { print "<project><dependencies>" }
{ sub(/^ +/, ""); sub(/ .*/, "") }
NF >= 5 { jar($1, $2, $3, NF == 6 ? $4 : "", $(NF - 1)); versions[$2] = $(NF - 1) }
END {
  if ("junit-jupiter-api" in versions) {
    jar("org.junit.jupiter", "junit-jupiter-engine", "jar", "", versions["junit-jupiter-api"])
    jar("org.junit.platform", "junit-platform-engine", "jar", "", versions["junit-platform-commons"])
    jar("org.junit.platform", "junit-platform-launcher", "jar", "", versions["junit-platform-commons"])
  }
  print "</dependencies></project>"
}' list >../pom.xml"#
);
const FETCH: &str = concat!(
    resolver!(),
    r#"resolve copy-dependencies -Dmdep.prependGroupId -DoutputDirectory=../jars; cd ..; rm -r resolver"#
);

fn manifests(project: &Tree) -> Option<Tree> {
    let declared = Pom::parse(&project.text("pom.xml")?).ok()?;
    if declared.dependencies.dependency.is_empty() {
        return None;
    }
    Some(Tree::of(&[("pom.xml", &declared.of_dependencies()?)]))
}
