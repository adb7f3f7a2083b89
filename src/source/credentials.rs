//! Files that hold logins or keys. Where no git says what is published, these are taken for
//! private.

use super::listing::first_few;
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// The largest file that can count as a credential. Longer ones are data or prose, even if they
/// hold a key.
const MAX_BYTES: usize = 64 << 10;

/// Removes them from among the files that are `in_doubt`, and gives a note that names them.
pub(super) fn remove(tree: &mut Tree, in_doubt: impl Fn(&str) -> bool) -> Option<String> {
    let found = tree
        .iter()
        .filter(|(path, entry)| in_doubt(path) && is_credential(path, &entry.bytes));
    let paths: Vec<_> = found.map(|(path, _)| path.to_owned()).collect();
    if paths.is_empty() {
        return None;
    }
    for path in paths.iter() {
        tree.remove(path);
    }
    Some(format!(
        "left out as credentials: {}; if they are none, commit the project to git",
        first_few(&paths)
    ))
}

fn is_credential(path: &str, bytes: &[u8]) -> bool {
    // Tests bring keys and settings that were made up for them.
    let is_made_up = pattern!(concat!(
        r"(?i)(^|/)(tests?|testing|specs?|__tests__|testdata|fixtures)/",
        r"|(^|[/._-])(example|sample|template|dist)(\.\w+)?$"
    ));
    if is_made_up.is_match(path) || code_files::is_code(path) {
        return false;
    }
    has_telling_name(path)
        || (bytes.len() <= MAX_BYTES && has_telling_text(path, &String::from_utf8_lossy(bytes)))
}

fn has_telling_name(path: &str) -> bool {
    let names = pattern!(concat!(
        r"(?i)(^|/)(",
        r"\.pypirc|[._]netrc|\.git-credentials|\.pgpass|\.my\.cnf|\.s3cfg|\.boto|\.htpasswd|\.dockercfg|\.vault-token",
        r"|\.(aws|ssh|gnupg|kube|azure|secrets|terraform|config/(gcloud|gh))/.*",
        r"|\.(docker/config\.json|cargo/credentials[^/]*|gem/credentials|m2/settings\.xml)",
        r"|\.\w+_history|id_(rsa|dsa|ecdsa|ed25519)|kubeconfig|master\.key|\.dev\.vars",
        r"|[^/]*\.env|\.env[_~-][^/]*",
        r"|\.?(secrets?|credentials?)(\.\w+)?\.(ya?ml|json|toml|ini|cfg|conf|txt|properties)|\.secrets|\.credentials",
        r"|client_secret[^/]*\.json|[^/]*\.(p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate|tfstate\.backup)",
        r")$"
    ));
    names.is_match(path)
}

fn has_telling_text(path: &str, text: &str) -> bool {
    let is_prose = pattern!(r"(?i)\.(md|rst|html?)$|(^|/)(readme|pkg-info)$").is_match(path);
    let private_key = pattern!(r"-----BEGIN [A-Z ]*PRIVATE KEY");
    // These files also hold settings that an install needs, so only one with a login goes.
    let registry_settings = pattern!(
        r"(?i)(^|/)(\.npmrc|\.yarnrc(\.yml)?|pip\.(conf|ini)|uv\.toml|auth\.(json|toml)|nuget\.config)$"
    );
    let login = pattern!(
        r#"(?i)(_auth|token|password|oauth)["']?\s*[=:]\s*["']?[^\s$"']|cleartextpassword|://[^/\s$]+@"#
    );
    (!is_prose && private_key.is_match(text))
        || (registry_settings.is_match(path) && login.is_match(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "-----BEGIN EC PRIVATE KEY-----\nAAAA\n";

    #[test]
    fn logins_and_keys_are_told_from_a_projects_own_files() {
        for (path, text) in [
            (".pypirc", ""),
            ("deploy/.netrc", ""),
            (".aws/credentials", ""),
            ("Prod.env", ""),
            ("config/secrets.production.yaml", ""),
            ("deploy.pem", KEY),
            ("account.json", KEY),
            (".npmrc", "//registry.example.org/:_authToken=abc"),
            ("pip.conf", "index-url = https://me:abc@example.org/simple"),
        ] {
            assert!(is_credential(path, text.as_bytes()), "{path}");
        }
        for (path, text) in [
            ("app/secrets.py", KEY),
            ("tests/keys/private.pem", KEY),
            ("README.md", KEY),
            ("example.env", ""),
            ("config/secrets.sample.yaml", ""),
            ("roots.pem", "-----BEGIN CERTIFICATE-----"),
            (
                ".npmrc",
                "package-lock=false\n//registry.example.org/:_authToken=${TOKEN}",
            ),
        ] {
            assert!(!is_credential(path, text.as_bytes()), "{path}");
        }
    }
}
