//! The JDK and Maven.

use super::pom::Pom;
use super::{Toolchain, maven};
use crate::base::tree::Tree;

/// Defines the command `goal`, which runs one of the dependency plugin in an empty folder. Java reads
/// no bundle of certificates, so that of an image's build becomes a store.
macro_rules! maven {
    () => {
        r#"set -e; mkdir resolver; cd resolver
if [ "${SSL_CERT_FILE:-}" = /tmp/ca-bundle.pem ]; then
  csplit -s -z -n 4 -f certificate "$SSL_CERT_FILE" '/BEGIN CERT/' '{*}'
  for one in certificate*; do keytool -importcert -noprompt -keystore store -storepass public -alias "$one" -file "$one" 2>/dev/null || true; done
  export MAVEN_OPTS="-Djavax.net.ssl.trustStore=$PWD/store -Djavax.net.ssl.trustStorePassword=public"
fi
goal() { name=$1; shift; mvn --batch-mode --quiet "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:$name" "$@"; }
"#
    };
}

/// Maven runs the extensions of a project's parents. So the manifest is never the project, but a
/// dependency of an empty one.
macro_rules! as_dependency {
    () => {
        r#"version=$(cksum <../pom.xml | tr ' ' -)
mvn --batch-mode --quiet org.apache.maven.plugins:maven-install-plugin:3.1.2:install-file -Dfile=../pom.xml -Dpackaging=pom -DgroupId=taskmine -DartifactId=dependencies -Dversion="$version"
manifest="<groupId>taskmine</groupId><artifactId>dependencies</artifactId><version>$version</version><type>pom</type>"
echo "<project><modelVersion>4.0.0</modelVersion><groupId>taskmine</groupId><artifactId>resolver</artifactId><version>0</version>
<dependencyManagement><dependencies><dependency>$manifest<scope>import</scope></dependency></dependencies></dependencyManagement>
<dependencies><dependency>$manifest</dependency></dependencies></project>" >pom.xml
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
    image: Some(("eclipse-temurin:{major}-jdk", "/opt/java/openjdk")),
    other_homes: Some("/usr/lib/jvm"),
    path: &["{dependencies}/maven/bin", "{home}/bin"],
    etc_entries: Some("^java"),
    variables: &[
        ("JAVA_HOME", "{home}"),
        (
            "JAVA_TOOL_OPTIONS",
            "-Xmx1g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        ),
        (
            "MAVEN_ARGS",
            "--offline -Dmaven.repo.local={dependencies}/repository",
        ),
    ],
    lock: Some(LOCK),
    fetch: Some(FETCH),
    fetcher: Some("maven"),
    manifests,
    ..Toolchain::BLANK
};

/// Names every jar with its version. Surefire would bring the launcher and the engine of JUnit 5.
const LOCK: &str = concat!(
    maven!(),
    as_dependency!(),
    r#"goal list -DexcludeTypes=pom -DincludeScope=runtime -DoutputFile=list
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

/// Brings the jars of a `pom.xml`, or else Maven itself and a repository with the files of its lock.
const FETCH: &str = concat!(
    maven!(),
    "if [ -f ../pom.xml ]; then\n",
    as_dependency!(),
    r#"goal copy-dependencies -DexcludeTypes=pom -DincludeScope=runtime -Dmdep.prependGroupId -DoutputDirectory=../jars
else
awk -F: 'BEGIN { print "<project><modelVersion>4.0.0</modelVersion><groupId>taskmine</groupId><artifactId>resolver</artifactId><version>0</version><build><plugins><plugin><artifactId>maven-dependency-plugin</artifactId><version>3.6.1</version><configuration><artifactItems>" }
{ folder = $1; gsub(/\./, "/", folder)
  print "<artifactItem><groupId>" $1 "</groupId><artifactId>" $2 "</artifactId><version>" $3 "</version><type>" $4 "</type><classifier>" $5 "</classifier><outputDirectory>../repository/" folder "/" $2 "/" $3 "</outputDirectory><destFileName>" $2 "-" $3 ($5 ? "-" $5 : "") "." $4 "</destFileName></artifactItem>" }
END { print "</artifactItems></configuration></plugin></plugins></build></project>" }' ../maven.lock >pom.xml
goal copy
mkdir ../maven; tar -xzf ../repository/org/apache/maven/apache-maven/*/*-bin.tar.gz -C ../maven --strip-components=1
fi
cd ..; rm -r resolver"#
);

/// Downloads what `$ARTIFACT` needs, or else what the `pom.xml` does, and runs none of it.
pub(super) const PREFETCH: &str = concat!(
    maven!(),
    r#"if [ -n "$ARTIFACT" ]; then goal get -Dartifact="$ARTIFACT"; exit; fi
"#,
    as_dependency!(),
    "goal resolve"
);

pub(super) fn manifests(project: &Tree) -> Option<Tree> {
    if let Some(lock) = project
        .text(maven::LOCK)
        .filter(|_| !project.contains("pom.xml"))
    {
        return Some(maven::manifests(lock.lines()));
    }
    let declared = Pom::parse(&project.text("pom.xml")?).ok()?;
    if declared.dependencies.dependency.is_empty() {
        return None;
    }
    Some(Tree::of(&[("pom.xml", &declared.of_dependencies()?)]))
}
