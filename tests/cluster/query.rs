//! `stipple query`, as a user of a shell meets it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use bson::{Bson, DateTime, Document, doc};

use crate::harness::*;

/// `words` are split at spaces, so the JSON in them has none.
fn query(cluster: &Cluster, database: &str, words: &str) -> Command {
    let mut command = stipple();
    command.args(["query", &format!("{database}.points"), "--uri", &cluster.uri()]).args(words.split_whitespace());
    command
}

#[tokio::test]
async fn filters_pipelines_and_shortcuts_select_what_they_say() {
    let cluster = Cluster::shared();
    let point = |id: i32| {
        let [x, y] = [id % 10 - 5, id / 10 - 5].map(f64::from);
        doc! {"_id": id, "X": x, "Y": y, "Z": f64::from(id) / 10.0, "Loc": [x, y]}
    };
    let points = hashed(&cluster.client().await, "query", &Vec::from_iter((0..100).map(point))).await;
    points.create_2d_index("Loc", [-180.0, 180.0]).await.unwrap();
    let cases = [
        ("--count", "100\n"),
        (r#"{"Z":{"$gt":99}} --count"#, "0\n"),
        ("--rectangle -5,-5,-4,-3 --count", "6\n"),
        (r#"{"X":0} --circle 0,0,1 --filter {"Y":{"$gte":0}} --count"#, "2\n"),
        ("--circle 0,0,5.5,1.001 --count", "1\n"),
        ("--polygon [[-1.5,-1.5],[1.5,-1.5],[1.5,1.5],[-1.5,1.5]] --count", "9\n"),
        ("--polygon [[[-1.5,-1.5],[1.5,-1.5],[1.5,1.5],[-1.5,1.5]],[[-0.5,-0.5],[0.5,-0.5],[0,0.5]]] --count", "8\n"),
        ("--corridor [[-9,0],[9,0]] --width 2.5 --count", "30\n"),
        ("--thin 100000 --count", "100\n"),
        ("--nearest 0,0 --count", "10\n"),
        (
            "--sort -Y,X --limit 2 --fields Z,Loc,_id --format csv",
            "Z,Loc_0,Loc_1,_id\n9.0,-5.0,4.0,90\n9.1,-4.0,4.0,91\n",
        ),
        ("--nearest -5,-5.25 --limit 1 --fields Z --format csv", "Z,_distance\n0.0,0.25\n"),
        (r#"{"Loc":{"$near":[0,0.25],"$maxDistance":2},"Y":2} --fields Z --format csv"#, "Z,_distance\n7.5,1.75\n"),
        (r#"{"X":77} --fields X,Y --format csv"#, "X,Y\n"),
        (r#"{"X":77}"#, ""),
        (
            r#"[{"$group":{"_id":"$Y","n":{"$sum":1}}}] --circle 0,0,1 --sort _id"#,
            " _id  n\n----  -\n-1.0  1\n 0.0  3\n 1.0  1\n",
        ),
    ];
    for (words, expected) in cases {
        assert_eq!(succeeds(&mut query(&cluster, "query", words)), expected, "{words}");
    }

    assert!(fails(&mut query(&cluster, "query", r#"{"Z":{"$above":1}}"#)).contains("$above"));
    assert!(fails(&mut query(&cluster, "mistyped", "")).contains("no collection mistyped.points"));
    assert!(fails(stipple().args(["query", "query.point", "--uri", &cluster.uri()])).contains("query has points"));
    for (words, cause) in
        [("{Z:1}", "quotes its names"), ("--rectangle 1,1,0,2", "greater"), ("--nearest 1,NaN", "NaN")]
    {
        let output = query(&cluster, "query", words).output().unwrap();
        assert!(
            output.status.code() == Some(2) && String::from_utf8(output.stderr).unwrap().contains(cause),
            "{words}"
        );
    }
}

#[tokio::test]
async fn documents_of_any_shape_keep_their_fields_and_their_text_stays_text() {
    let cluster = Cluster::shared();
    let documents = [
        doc! {"_id": 1, "name": "\u{1b}[2J\u{9b}\n", "v": 0.1 + 0.2},
        doc! {"_id": 2, "name": "=1+1", "v": -1, "a\u{7}": {"b": null}},
        doc! {"_id": 3, "name": "測量", "at": DateTime::from_millis(0)},
    ];
    hashed(&cluster.client().await, "query_shapes", &documents).await;
    let print = |format: &str| succeeds(&mut query(&cluster, "query_shapes", &format!("--sort _id --format {format}")));

    let table = r"_id  name                                 v  a\u{7}.b  at
---  -----------------  -------------------  --------  --------------------
  1  \u{1b}[2J\u{9b}\n  0.30000000000000004
  2  =1+1                                -1      null
  3  測量                                              1970-01-01T00:00:00Z
";
    assert_eq!(print("table"), table);
    let csv = "_id,name,v,a\u{7}.b,at\n1,\"\u{1b}[2J\u{9b}\n\",0.30000000000000004,,\n2,'=1+1,-1,,\n3,測量,,,1970-01-01T00:00:00Z\n";
    assert_eq!(print("csv"), csv);
    let json = print("json");
    assert!(!json.contains(|character: char| character.is_control() && character != '\n'));
    let read = |line| Bson::try_from(serde_json::from_str::<serde_json::Value>(line).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(json.lines().map(read)), documents.map(Bson::Document));
}

#[tokio::test]
async fn long_results_lose_no_late_field_and_end_quietly_at_a_closed_pipe() {
    let cluster = Cluster::shared();
    let mut documents: Vec<Document> = (0..300).map(|id| doc! {"_id": id, "text": "x".repeat(100_000)}).collect();
    documents.push(doc! {"_id": 300, "late": 7});
    hashed(&cluster.client().await, "query_long", &documents).await;
    let long = |words: &str| query(&cluster, "query_long", &format!("--sort _id {words}"));

    let table = succeeds(&mut long(""));
    let headings: Vec<_> = table.lines().filter(|line| line.starts_with("_id")).collect();
    assert!(!headings[0].contains("late") && headings.last().unwrap().ends_with("late") && table.ends_with(" 7\n"));
    assert!(fails(&mut long("--format csv")).contains(r#"the field "late" has no column"#));
    assert!(succeeds(&mut long("--format csv --fields _id,text,late")).ends_with("\n300,,7\n"));

    for format in ["table", "json", "csv"] {
        let mut command = long(&format!("--format {format}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        assert!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap().contains("_id"));
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{format}: {output:?}");
    }
}

#[tokio::test]
async fn options_apply_to_the_past_and_events_are_printed_as_they_come() {
    let cluster = Cluster::shared();
    let database = cluster.client().await.driver().database("bygone");
    database.run_command(doc! {"create": "points", "historySeconds": 3600}).await.unwrap();
    let points = database.collection::<Document>("points");
    points.watch().await.unwrap();
    let insert = doc! {"insert": "points", "documents": [{"_id": 1, "X": 1}, {"_id": 2, "X": 2}]};
    let time = database.run_command(insert).await.unwrap().remove("operationTime").unwrap().into_relaxed_extjson();
    points.delete_many(doc! {}).await.unwrap();
    let past = format!(r#"[{{"$asOf":{time}}}] --filter {{"X":2}} --count"#);
    assert_eq!(succeeds(&mut query(&cluster, "bygone", &past)), "1\n");

    let stream = format!(r#"[{{"$changeStream":{{"startAtOperationTime":{time}}}}}] --filter {{"documentKey._id":2}}"#);
    assert!(fails(&mut query(&cluster, "bygone", &stream)).contains("needs --format json"));
    let mut child =
        query(&cluster, "bygone", &stream).args(["--format", "json"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = Vec::from_iter(BufReader::new(child.stdout.take().unwrap()).lines().take(2).map(Result::unwrap));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(lines[0].contains("insert") && lines[1].contains("delete"), "{lines:?}");
}
