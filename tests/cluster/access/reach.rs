//! What a command reaches besides the collection that it names.

use super::*;

fn aggregate(collection: &str, stages: &str) -> Document {
    parse(&format!("{{'aggregate': '{collection}', 'pipeline': [{stages}], 'cursor': {{}}}}"))
}

fn start() -> (Cluster, Connection) {
    let cluster = single();
    let mut root = Connection::of(&cluster, "n1", "root");
    for collection in ["open", "secret"] {
        root.succeed("data", doc! {"insert": collection, "documents": [{"_id": 1}, {"_id": 2}, {"_id": 3}]});
    }
    (cluster, root)
}

fn session() -> Document {
    doc! {"id": Binary { subtype: BinarySubtype::Uuid, bytes: vec![7; 16] }}
}

#[test]
fn a_pipeline_reads_nothing_that_its_user_cannot() {
    let (cluster, mut root) = start();
    let mut user = root.make_user(
        &cluster,
        "user",
        &["data.open find", "admin.open find", "data.view find createCollection collMod"],
    );
    let lookup = "{'$lookup': {'from': 'NAME', 'pipeline': [], 'as': 'a'}}";
    for stage in [
        lookup.to_owned(),
        "{'$spatialJoin': {'from': 'NAME', 'localField': 'g', 'foreignField': 'g', 'as': 'a'}}".to_owned(),
        format!("{{'$spatialJoin': {{'from': 'open', 'pipeline': [{lookup}], 'localField': 'g', 'foreignField': 'g', 'as': 'a'}}}}"),
        "{'$lookup': {'from': 'NAME', 'localField': '_id', 'foreignField': '_id', 'as': 'a'}}".to_owned(),
        "{'$graphLookup': {'from': 'NAME', 'startWith': 1, 'connectFromField': 'a', 'connectToField': '_id', 'as': 'a'}}".to_owned(),
        "{'$unionWith': 'NAME'}".to_owned(),
        format!("{{'$facet': {{'a': [{lookup}]}}}}"),
        format!("{{'$unionWith': {{'coll': 'open', 'pipeline': [{{'$facet': {{'a': [{lookup}]}}}}]}}}}"),
        format!("{{'$lookup': {{'from': 'open', 'let': {{'a': 1}}, 'pipeline': [{{'$limit': 1}}, {lookup}], 'as': 'a'}}}}"),
        format!("{{'$unionWith': {{'pipeline': [{{'$documents': [{{}}]}}, {lookup}]}}}}"),
        format!("{{'$match': {{'_id': 0}}}}, {{'$group': {{'_id': 1}}}}, {lookup}, {{'$count': 'n'}}"),
    ] {
        let [allowed, forbidden] = ["open", "secret"].map(|name| aggregate("open", &stage.replace("NAME", name)));
        user.succeed("data", allowed.clone());
        user.succeed("data", doc! {"create": "view", "viewOn": "open", "pipeline": &allowed["pipeline"]});
        user.is_refused("data", doc! {"collMod": "view", "pipeline": &forbidden["pipeline"]});
        root.succeed("data", doc! {"drop": "view"});
        user.is_refused("data", doc! {"create": "view", "viewOn": "open", "pipeline": &forbidden["pipeline"]});
        user.is_refused("data", doc! {"explain": &forbidden});
        user.is_refused("data", forbidden);
    }
    for (database, stage) in [
        ("data", "{'$lookup': {'from': {'db': 'config', 'coll': 'chunks'}, 'pipeline': [], 'as': 'a'}}"),
        ("data", "{'$unionWith': {'coll': 'open', 'pipeline': [{'$indexStats': {}}]}}"),
        ("data", "{'$lookup': {'from': 'open', 'pipeline': [{'$collStats': {}}], 'as': 'a'}}"),
        ("admin", "{'$unionWith': {'coll': 'open', 'pipeline': [{'$currentOp': {'allUsers': true}}]}}"),
        ("admin", "{'$unionWith': {'pipeline': [{'$shardedDataDistribution': {}}]}}"),
    ] {
        let reply = user.run(database, aggregate("open", stage));
        // What root cannot run either is refused for its form.
        let expected = Some(code(&root.run(database, aggregate("open", stage)))).filter(|code| *code != 0);
        assert_eq!(code(&reply), expected.unwrap_or(UNAUTHORIZED), "{stage} gave {reply}");
    }
    // A pipeline that starts from other documents needs no right to find, and must not read the collection.
    let own = "{'$documents': [{'_id': 0}]}, {'$facet': {'all': [{'$match': {}}]}}";
    let mut command = aggregate("secret", own);
    assert_ne!(code(&user.run("data", command.clone())), 0);
    command.insert("aggregate", 1);
    assert_eq!(first_batch(&user.succeed("data", command)), [doc! {"all": [{"_id": 0}]}]);
    let mut gauge = root.make_user(&cluster, "gauge", &["data.secret collStats"]);
    let faceted =
        gauge.run("data", aggregate("secret", "{'$collStats': {}}, {'$facet': {'all': [{'$match': {'_id': 1}}]}}"));
    assert_eq!(first_batch(&faceted), [doc! {"all": []}]);
    user.is_refused("data", doc! {"create": "view", "viewOn": "secret"});
    user.is_refused("data", doc! {"explain": {"find": "open", "$db": "other"}});

    root.succeed("data", parse("{'create': 'view', 'viewOn': 'secret', 'pipeline': [{'$match': {'_id': 2}}]}"));
    assert_eq!(first_batch(&user.succeed("data", doc! {"find": "view"})), [doc! {"_id": 2}]);
    user.is_refused("data", doc! {"collMod": "view", "pipeline": []});

    let listed = user.succeed("data", doc! {"listCollections": 1, "nameOnly": true, "authorizedCollections": true});
    assert_eq!(Vec::from_iter(first_batch(&listed).iter().map(|it| it.get_str("name").unwrap())), ["open", "view"]);
    root.succeed("hidden", doc! {"create": "points"});
    let listed = user.succeed("admin", doc! {"listDatabases": 1, "nameOnly": true});
    assert_eq!(listed["databases"], bson::bson!([{"name": "data"}]));
}

#[test]
fn no_option_shows_what_a_view_hides() {
    let (cluster, mut root) = start();
    let mut user = root.make_user(&cluster, "user", &["data.open find", "data.view find"]);
    let view = |stage: &str| parse(&format!("{{'create': 'view', 'viewOn': 'secret', 'pipeline': [{stage}]}}"));
    let by_role = root.expect(238, "data", view("{'$match': {'$expr': {'$in': ['$team', '$$USER_ROLES.role']}}}"));
    assert!(by_role.get_str("errmsg").unwrap().contains("$$USER_ROLES"));
    root.succeed("data", view("{'$match': {'$expr': {'$eq': ['$_id', 2]}}}"));
    let shown = user.succeed("data", doc! {"find": "view", "let": {"other": {"_id": 2}}, "min": {}});
    assert_eq!(first_batch(&shown), [doc! {"_id": 2}]);
    for command in [
        doc! {"find": "view", "let": {"CURRENT": {"_id": 2}}},
        doc! {"find": "view", "hint": "_id_", "min": {"_id": 2}},
        doc! {"find": "view", "hint": "_id_", "max": {"_id": 2}},
        aggregate("open", "{'$lookup': {'from': 'view', 'let': {'CURRENT': {'_id': 2}}, 'pipeline': [], 'as': 'a'}}"),
        aggregate(
            "open",
            "{'$lookup': {'from': 'open', 'let': {'CURRENT': '$$ROOT'}, 'pipeline': [{'$unionWith': 'view'}], 'as': 'a'}}",
        ),
    ] {
        user.expect(168, "data", command);
    }
    user.is_refused("data", doc! {"find": "view", "hint": "_id_"});
    root.succeed("data", doc! {"find": "view", "hint": "_id_"});
}

#[test]
fn a_write_needs_each_action_that_it_can_take() {
    let (cluster, mut root) = start();
    let mut user = root.make_user(&cluster, "user", &["data.open find"]);
    let functions = "'mapReduce': 'open', 'map': 'function () { emit(1, 1) }', 'reduce': 'function () { return 1 }'";
    let map_reduce = |mode: &str| parse(&format!("{{{functions}, 'out': {{'{mode}': 'target', 'db': 'other'}}}}"));
    let merge = |modes: &str| {
        aggregate("open", &format!("{{'$merge': {{'into': {{'db': 'other', 'coll': 'target'}}{modes}}}}}"))
    };
    let out = aggregate("open", "{'$out': {'db': 'other', 'coll': 'target'}}");
    let bulk = |op: &str| parse(&format!("{{'bulkWrite': 1, 'ops': [{op}], 'nsInfo': [{{'ns': 'other.target'}}]}}"));
    let bypassing = |mut command: Document| {
        command.insert("bypassDocumentValidation", true);
        command
    };
    let upsert = parse("{'update': 'target', 'updates': [{'q': {}, 'u': {}}, {'q': {}, 'u': {}, 'upsert': true}]}");
    let bulk_upsert = bulk("{'update': 0, 'filter': {}, 'updateMods': {}, 'upsert': true}");
    let modify = doc! {"findAndModify": "target", "update": {}, "upsert": true};
    for (actions, database, command) in [
        ("insert remove", "data", out.clone()),
        ("insert remove bypassDocumentValidation", "data", bypassing(out)),
        ("insert update", "data", merge("")),
        ("update", "data", merge(", 'whenNotMatched': 'discard'")),
        ("insert", "data", merge(", 'whenMatched': 'fail'")),
        ("insert remove", "data", map_reduce("replace")),
        ("insert update bypassDocumentValidation", "data", bypassing(map_reduce("merge"))),
        ("insert update find", "data", map_reduce("reduce")),
        ("insert update bypassDocumentValidation", "other", bypassing(upsert)),
        ("insert update bypassDocumentValidation", "admin", bypassing(bulk_upsert)),
        ("remove", "admin", bulk("{'delete': 0, 'filter': {}}")),
        ("find insert update bypassDocumentValidation", "other", bypassing(modify)),
        ("find remove", "other", doc! {"findAndModify": "target", "remove": true}),
    ] {
        root.succeed("other", doc! {"drop": "target"});
        // With each action missing in turn, and then with none.
        for missing in actions.split(' ').chain([""]) {
            let granted = Vec::from_iter(actions.split(' ').filter(|action| *action != missing).chain(["collStats"]));
            let on_target = doc! {"resource": {"db": "other", "collection": "target"}, "actions": granted};
            let on_source = doc! {"resource": {"db": "data", "collection": "open"}, "actions": ["find"]};
            root.succeed("admin", doc! {"updateRole": "user", "privileges": [on_target, on_source]});
            assert_eq!(root.succeed("other", doc! {"count": "target"}).get_i32("n").unwrap(), 0);
            user.expect(if missing.is_empty() { 0 } else { UNAUTHORIZED }, database, command.clone());
        }
    }

    let mut writer = root.make_user(&cluster, "writer", &["data.open insert find", "data. renameCollectionSameDB"]);
    let both = "'ops': [{'insert': 0, 'document': {}}, {'insert': 1, 'document': {}}]";
    writer.is_refused(
        "admin",
        parse(&format!("{{'bulkWrite': 1, {both}, 'nsInfo': [{{'ns': 'data.open'}}, {{'ns': 'data.secret'}}]}}")),
    );
    assert_eq!(root.succeed("data", doc! {"count": "open"}).get_i32("n").unwrap(), 3);
    writer.is_refused("admin", doc! {"renameCollection": "data.open", "to": "data.secret", "dropTarget": true});
    writer.succeed("admin", doc! {"renameCollection": "data.open", "to": "data.former"});
    writer.is_refused("admin", doc! {"renameCollection": "data.secret", "to": "data.open"});
}

#[test]
fn cursors_retry_records_and_operations_belong_to_their_user() {
    let (cluster, mut root) = start();
    let [mut ada, mut eve] = ["ada", "eve"].map(|name| root.make_user(&cluster, name, &["data.open find update"]));
    let opened = ada.succeed("data", doc! {"find": "open", "batchSize": 0, "lsid": session()});
    let id = opened.get_document("cursor").unwrap().get_i64("id").unwrap();
    let more = doc! {"getMore": id, "collection": "open", "batchSize": 1, "lsid": session()};
    eve.is_refused("data", more.clone());
    root.is_refused("data", more.clone());
    eve.is_refused("data", doc! {"killCursors": "open", "cursors": [id]});
    eve.succeed("admin", doc! {"endSessions": [session()]});
    eve.succeed("admin", doc! {"killSessions": []});
    root.succeed("admin", doc! {"killAllSessions": [{"user": "eve", "db": "admin"}]});
    root.succeed("admin", doc! {"grantRolesToUser": "ada", "roles": ["read"]});
    Connection::of(&cluster, "n1", "ada").succeed("data", more.clone());
    root.succeed("admin", doc! {"revokeRolesFromUser": "ada", "roles": ["ada"]});
    ada.is_refused("data", more.clone());
    root.succeed("admin", doc! {"grantRolesToUser": "ada", "roles": ["ada"]});

    let change = |id: i32| doc! {"findAndModify": "open", "query": {"_id": id}, "update": {"$inc": {"n": 1}}, "lsid": session(), "txnNumber": 1i64};
    assert_eq!(ada.succeed("data", change(1)).get_document("value").unwrap(), &doc! {"_id": 1});
    assert_eq!(eve.succeed("data", change(2)).get_document("value").unwrap(), &doc! {"_id": 2});
    assert_eq!(ada.succeed("data", change(1)).get_document("value").unwrap(), &doc! {"_id": 1});

    let own =
        "{'aggregate': 1, 'pipeline': [{'$currentOp': {'idleConnections': true, 'idleCursors': true}}], 'cursor': {}}";
    let shown = first_batch(&eve.succeed("admin", parse(own)));
    assert!(
        shown.len() == 1 && shown[0]["effectiveUsers"] == bson::bson!([{"user": "eve", "db": "admin"}]),
        "{shown:?}"
    );

    let version = ada.succeed("admin", doc! {"hello": 1})["topologyVersion"].clone();
    let mut again = Connection::of(&cluster, "n1", "ada");
    let wait = doc! {"hello": 1, "topologyVersion": version, "maxAwaitTimeMS": 100_000};
    let waiting = std::thread::spawn(move || again.run("admin", wait));
    let operation = loop {
        let listed = ada.succeed("admin", doc! {"currentOp": 1, "$ownOps": true, "command.hello": 1});
        if let Some(found) = listed.get_array("inprog").unwrap().first() {
            break found.as_document().unwrap()["opid"].clone();
        }
    };
    eve.is_refused("admin", doc! {"killOp": 1, "op": &operation});
    ada.succeed("admin", doc! {"killOp": 1, "op": operation});
    assert_eq!(code(&waiting.join().unwrap()), 11601);

    root.succeed("admin", doc! {"killAllSessions": [{"user": "ada", "db": "admin"}]});
    ada.expect(43, "data", more);

    let opened = ada.succeed("data", doc! {"find": "open", "batchSize": 0});
    let id = opened.get_document("cursor").unwrap().get_i64("id").unwrap();
    root.succeed("data", doc! {"killCursors": "open", "cursors": [id]});
    ada.expect(43, "data", doc! {"getMore": id, "collection": "open"});
    assert_eq!(cluster.audit("n1", "commands").last().unwrap()["command"]["cursors"][0], id);
}

#[test]
fn a_restored_view_reads_nothing_that_its_user_cannot() {
    let (cluster, mut root) = start();
    let rights =
        ["own. find createCollection dropCollection", "data.open find", "data.view find insert createCollection"];
    let mut user = root.make_user(&cluster, "user", &rights);
    let joining = parse("{'$unionWith': 'secret'}");
    for (on, pipeline, expected) in [("secret", vec![], 13), ("open", vec![joining], 13), ("open", vec![], 0)] {
        user.succeed("own", doc! {"create": "view", "viewOn": on, "pipeline": pipeline});
        user.succeed("own", doc! {"drop": "view"});
        let trash = user.succeed("admin", doc! {"listTrash": 1});
        let latest = trash.get_array("collections").unwrap()[0].as_document().unwrap();
        user.expect(expected, "admin", doc! {"restoreTrash": latest.get("id"), "to": "data.view"});
    }
    assert_eq!(first_batch(&user.succeed("data", doc! {"find": "view"})).len(), 3);
}
