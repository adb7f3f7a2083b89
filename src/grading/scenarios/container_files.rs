//! Recognises the files that say how a service is put into a container.

use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// A Dockerfile or compose file, by its name or by what it holds.
pub fn is_container_file(tree: &Tree, path: &str) -> bool {
    let by_name = pattern!(
        r"(?i)(^|/|\.)(dockerfile|containerfile|earthfile)([.-][\w.-]+)?$|(^|/)(docker-)?compose[\w.-]*\.ya?ml$|\.dockerignore$|(^|/)\.devcontainer/"
    );
    let by_text = pattern!(
        r"(?m)^\s*FROM\s+[\w./:@${}-]+( +(?i:as) +\S+)?\s*$(?s:.{0,4000}?)^\s*(RUN|COPY|CMD|ENTRYPOINT)\s"
    );
    by_name.is_match(path)
        || !code_files::is_code(path)
            && tree.bytes(path).is_some_and(|bytes| {
                bytes.len() < 1 << 20 && by_text.is_match(&String::from_utf8_lossy(bytes))
            })
}
