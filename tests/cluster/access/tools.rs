//! Stipple's own commands, through the official driver, with the least roles that should do.

use std::os::unix::fs::PermissionsExt;

use stipple_bench_data::write_scan;
use tempfile::TempDir;

use super::*;

#[test]
fn loading_reading_backing_up_and_restoring_need_no_more_than_their_roles() {
    let (cluster, folder) = (single(), TempDir::new().unwrap());
    let mut root = Connection::of(&cluster, "n1", "root");
    for (role, database) in [("read", "survey"), ("readWrite", "survey"), ("backup", "admin"), ("restore", "admin")] {
        root.succeed("admin", doc! {"createUser": role, "pwd": PASSWORD, "roles": [{"role": role, "db": database}]});
    }
    let command = |user: &str, words: &str| {
        let (mut command, uri) = (stipple(), cluster.uri().replace("//", &format!("//{user}:{PASSWORD}@")));
        command.current_dir(&folder).args(words.split(' ')).args(["--uri", &uri]);
        command
    };
    write_scan(&folder.path().join("scan.las"), 1, 5000).unwrap();
    assert!(fails(&mut command("read", "load scan.las --into survey.points")).contains("not authorized"));
    succeeds(&mut command("readWrite", "load scan.las --into survey.points"));
    for words in ["export survey.points out.las", "info survey.points", "sources survey.points"] {
        succeeds(&mut command("read", words));
    }
    assert!(succeeds(&mut command("backup", "backup saved")).contains("passwords would take"));
    for name in ["saved", "saved/segments"] {
        assert_eq!(folder.path().join(name).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
    root.succeed("survey", doc! {"dropDatabase": 1});
    assert!(succeeds(&mut command("restore", "restore saved")).contains("keeps its own users"));
    succeeds(&mut command("restore", "restore saved --overwrite"));
    assert!(!succeeds(&mut command("root", "trash list")).contains("stipple_restore"));
    assert_eq!(succeeds(&mut command("read", "query survey.points --count")), "5000\n");
}

#[test]
fn a_new_cluster_gets_the_accounts_and_only_an_administrator_saves_their_passwords() {
    let (old, folder) = (single(), TempDir::new().unwrap());
    let mut root = Connection::of(&old, "n1", "root");
    root.succeed("admin", doc! {"createUser": "backup", "pwd": PASSWORD, "roles": ["backup"]});
    root.make_user(&old, "ada", &["data.open find"]);
    let run = |cluster: &Cluster, user: &str, words: &[&str]| {
        let uri = cluster.uri().replace("//", &format!("//{user}:{PASSWORD}@"));
        succeeds(stipple().current_dir(&folder).args(words).args(["--uri", &uri]))
    };
    for (user, login) in [("root", 0), ("backup", AUTHENTICATION_FAILED)] {
        run(&old, user, &["backup", user]);
        let manifest = folder.path().join(user).join("000001.backup");
        assert_eq!(manifest.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let new = single();
        assert!(run(&new, "root", &["restore", user]).contains("Restored 3 users and roles"));
        assert_eq!(code(&Connection::open(&new, "n1").log_in("admin", "ada", PASSWORD)), login);
        if login != 0 {
            Connection::of(&new, "n1", "root").succeed("admin", doc! {"updateUser": "ada", "pwd": PASSWORD});
        }
        let mut ada = Connection::of(&new, "n1", "ada");
        ada.succeed("data", doc! {"find": "open"});
        ada.is_refused("data", doc! {"find": "secret"});
        assert!(!new.log("n1").contains("SCRAM-SHA-256$"));
    }
}
