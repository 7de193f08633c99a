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
    assert!(succeeds(&mut command("backup", "backup saved")).contains("Users and roles are not"));
    for name in ["saved", "saved/segments"] {
        assert_eq!(folder.path().join(name).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
    root.succeed("survey", doc! {"dropDatabase": 1});
    assert!(succeeds(&mut command("restore", "restore saved")).contains("Users and roles are not"));
    succeeds(&mut command("restore", "restore saved --overwrite"));
    assert_eq!(succeeds(&mut command("read", "query survey.points --count")), "5000\n");
}
