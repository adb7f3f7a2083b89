//! A snapshot holds what its source publishes, and nothing private.

use super::fixtures::{LIMITS, Playground};
use super::{Parcel, Snapshot, read_workspace};
use crate::base::patch;
use crate::base::tree::Tree;

fn paths(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.tree.paths().collect()
}

fn fetched(playground: &Playground, folder: &str) -> Snapshot {
    playground.fetch(&playground.text(folder)).unwrap()
}

/// A repository `mono`, with a library in a folder of it.
fn monorepo() -> Playground {
    let playground = Playground::new();
    let rules = (".gitignore", "\u{feff}*.local\r\nprivate/\r\n");
    playground.commit(
        "mono",
        &[rules, ("libs/one/a.py", "old"), ("libs/one-more/b.py", "")],
    );
    playground
}

#[test]
fn a_folder_inside_a_checkout_gives_what_is_committed_or_openly_changed() {
    let playground = monorepo();
    playground.git("mono", &["worktree", "add", "../linked"]);
    std::os::unix::fs::symlink("mono/libs/one", playground.path("link")).unwrap();
    for top in ["mono", "linked"] {
        let files = [
            ("added.py", ""),
            ("key.local", ""),
            ("untracked.py", ""),
            ("private/x.py", ""),
        ];
        playground.write(&format!("{top}/libs/one"), &files);
        fs_err::write(playground.path(top).join("libs/one/a.py"), "new").unwrap();
        playground.git(top, &["add", "libs/one/added.py"]);
    }
    for folder in ["mono/libs/one", "linked/libs/one", "link"] {
        let snapshot = fetched(&playground, folder);
        assert_eq!(
            snapshot.tree,
            Tree::of(&[("a.py", "new"), ("added.py", "")]),
            "{folder}"
        );
        assert_eq!(
            (&*snapshot.date.to_string(), snapshot.head.is_none()),
            ("2023-05-06", true)
        );
    }
}

#[test]
fn edits_that_git_hides_stay_out_and_the_commit_still_names_the_source() {
    let playground = Playground::new();
    let public = [
        (".gitattributes", "*.crypt filter=crypt\n*.bin filter=lfs\n"),
        ("app/assumed.py", "public"),
        ("app/skipped.py", "public"),
        ("app/sparse.py", "public"),
        ("app/keys.crypt", "public"),
        ("app/large.bin", "pointer"),
    ];
    let id = playground.commit("top", &public);
    playground.git(
        "top",
        &["update-index", "--assume-unchanged", "app/assumed.py"],
    );
    playground.git(
        "top",
        &[
            "update-index",
            "--skip-worktree",
            "app/skipped.py",
            "app/sparse.py",
        ],
    );
    fs_err::remove_file(playground.path("top/app/sparse.py")).unwrap();
    for name in ["assumed.py", "skipped.py", "keys.crypt"] {
        fs_err::write(playground.path("top/app").join(name), "a private value").unwrap();
    }
    let snapshot = fetched(&playground, "top");
    assert_eq!(
        (&snapshot.tree, &snapshot.revision),
        (&Tree::of(&public), &id)
    );
    let note = "taken as committed, since git hides their edits: \
         app/assumed.py, app/keys.crypt, app/skipped.py";
    assert_eq!(snapshot.notes, [note]);
    assert_eq!(
        fetched(&playground, "top/app").tree,
        Tree::of(&public).below("app/")
    );

    let on_a_node = Parcel::of(snapshot)
        .unwrap()
        .open(&playground.path("node"))
        .unwrap();
    assert_eq!(
        (on_a_node.tree, on_a_node.notes),
        (Tree::of(&public), vec![note.to_owned()])
    );

    fs_err::write(playground.path("top/app/large.bin"), "pulled").unwrap();
    assert_eq!(
        fetched(&playground, "top")
            .tree
            .text("app/large.bin")
            .unwrap(),
        "pulled"
    );
}

#[test]
fn a_submodule_shows_its_edits_only_if_git_does() {
    let playground = Playground::new();
    playground.commit("lib", &[("src/lib.py", "public")]);
    playground.commit("top", &[("a.py", "")]);
    playground.git(
        "top",
        &[
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            "../lib",
            "lib",
        ],
    );
    fs_err::write(playground.path("top/lib/src/lib.py"), "edited").unwrap();
    playground.write("top/lib/src", &[("untracked.py", "")]);
    assert_eq!(
        fetched(&playground, "top/lib/src").tree,
        Tree::of(&[("lib.py", "edited")])
    );
    assert_eq!(
        fetched(&playground, "top").tree.below("lib/"),
        Tree::of(&[("src/lib.py", "edited")])
    );
    playground.git("top", &["config", "submodule.lib.ignore", "dirty"]);
    assert_eq!(
        fetched(&playground, "top").tree.below("lib/"),
        Tree::of(&[("src/lib.py", "public")])
    );
}

#[test]
fn a_folder_with_nothing_tracked_is_plain_under_the_checkouts_rules() {
    let playground = monorepo();
    playground.write("mono", &[("scratch/.gitignore", "*\n")]);
    fs_err::create_dir_all(playground.path("mono/.git/info")).unwrap();
    fs_err::write(playground.path("mono/.git/info/exclude"), "notes.txt\n").unwrap();
    let files = [
        ("a.py", ""),
        ("key.local", ""),
        ("private/b.py", ""),
        ("notes.txt", ""),
        (".netrc", ""),
    ];
    for folder in [
        "mono/libs/new",
        "mono/private/unpacked",
        "mono/scratch/unpacked",
    ] {
        playground.write(folder, &files);
        assert_eq!(paths(&fetched(&playground, folder)), ["a.py"], "{folder}");
    }
}

#[test]
fn a_plain_folder_and_its_archive_lose_credentials_workspaces_and_what_inner_checkouts_keep_private()
 {
    let playground = Playground::new();
    playground.write("plain", &[("a.py", ""), (".pypirc", "")]);
    playground.commit(
        "plain/inner",
        &[("b.py", "public"), ("prod.env", "committed on purpose")],
    );
    playground.git("plain/inner", &["update-index", "--skip-worktree", "b.py"]);
    fs_err::write(playground.path("plain/inner/b.py"), "private").unwrap();
    playground.write("plain/inner", &[("untracked.py", "")]);
    patch::check_out(
        &Tree::of(&[("a.py", "")]),
        &playground.path("plain/attempt"),
    )
    .unwrap();
    playground.commit("plain/attempt", &[("solved.py", "")]);
    let packed = std::process::Command::new("tar")
        .args(["czf", "plain.tgz", "plain"])
        .current_dir(playground.path(""))
        .status();
    assert!(packed.unwrap().success());

    let expected = Tree::of(&[
        ("a.py", ""),
        ("inner/b.py", "public"),
        ("inner/prod.env", "committed on purpose"),
    ]);
    let fetch = |name| {
        let spec = super::Spec::parse(&playground.text(name)).unwrap();
        let roomy = crate::base::size_limits::Limits {
            max_files: 1000,
            ..LIMITS
        };
        super::fetch(&spec, &playground.cache, &super::Index::at("/none"), roomy).unwrap()
    };
    for snapshot in ["plain", "plain.tgz"].map(fetch) {
        assert_eq!(snapshot.tree, expected);
        assert!(
            snapshot.notes[0].starts_with("left out as credentials: .pypirc;"),
            "{:?}",
            snapshot.notes
        );
    }
}

#[test]
fn an_archive_loses_its_ignored_files_unless_it_is_a_release() {
    let playground = Playground::new();
    let packed = |files: &[(&str, &str)]| {
        fs_err::write(
            playground.path("packed.tgz"),
            Tree::of(files).to_tar_gz().unwrap(),
        )
        .unwrap();
        fetched(&playground, "packed.tgz").tree.contains("made.py")
    };
    let files = [
        ("PKG-INFO", ""),
        (".gitignore", "made.py\n"),
        ("a.py", ""),
        ("made.py", ""),
    ];
    assert_eq!((packed(&files), packed(&files[1..])), (true, false));
}

#[test]
fn a_set_changes_nothing_in_its_source_whether_committed_or_not() {
    let playground = Playground::new();
    playground.write("app", &[("a.py", ""), ("out/.gitkeep", "")]);
    let before = fetched(&playground, "app");
    let larger_than_a_source_may_be = "x".repeat(2 << 20);
    playground.write(
        "app/out/tasks/t",
        &[
            ("evidence.json", ""),
            ("solution/solution.patch", &larger_than_a_source_may_be),
        ],
    );
    playground.write("app/out", &[("tasks.jsonl", ""), (".journal/index", "")]);
    assert_eq!(fetched(&playground, "app").revision, before.revision);

    fs_err::write(
        playground.path("app/out/tasks/t/solution/solution.patch"),
        "",
    )
    .unwrap();
    playground.git("app", &["init", "--initial-branch=main"]);
    playground.git("app", &["add", "--all"]);
    playground.git("app", &["commit", "--message=All"]);
    assert!(
        read_workspace(&playground.path("app"), LIMITS)
            .unwrap()
            .contains("out/tasks.jsonl")
    );
    for source in ["app", "app@main"] {
        assert_eq!(fetched(&playground, source).tree, before.tree, "{source}");
    }
}

#[test]
fn a_pack_is_taken_as_git_shows_it() {
    let playground = Playground::new();
    let pack = crate::source::packs::PACK_FILE;
    playground.commit("top", &[(&format!("shop/{pack}"), "public")]);
    playground.write(
        "top",
        &[
            ("shop/LICENSE", "untracked"),
            (&format!("draft/{pack}"), "named by the user"),
        ],
    );
    playground.git(
        "top",
        &[
            "update-index",
            "--assume-unchanged",
            &format!("shop/{pack}"),
        ],
    );
    fs_err::write(playground.path("top/shop").join(pack), "private").unwrap();
    let files = |name: &str| {
        playground
            .fetch(&format!("domain:{}", playground.text(name)))
            .unwrap()
            .tree
    };
    assert_eq!(files("top/shop"), Tree::of(&[(pack, "public")]));
    assert_eq!(files("top/draft"), Tree::of(&[(pack, "named by the user")]));
}
