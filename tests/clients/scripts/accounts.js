// What an administrator does with accounts in mongosh. It fails if an answer is wrong.

const assert = require("node:assert/strict");

function refusal(work) {
  try {
    work();
  } catch (error) {
    return error.codeName;
  }
}

const survey = db.getSiblingDB("survey");
const on = (collection, ...actions) => ({ resource: { db: "survey", collection }, actions });
survey.places.insertOne({ _id: 1 });
survey.createRole({ role: "mapper", roles: [], privileges: [on("places", "find")] });
survey.createUser({ user: "ada", pwd: "first", roles: ["mapper"], customData: { desk: 7 } });
survey.changeUserPassword("ada", "second");
assert.equal(survey.getUser("ada").customData.desk, 7);
assert.equal(survey.getUsers().users.length, 1);
assert.equal(survey.getRole("mapper", { showPrivileges: true }).privileges[0].actions.join(), "find");
assert.equal(survey.getRoles({ showBuiltinRoles: true }).roles.length, 6);

const ada = new Mongo(db.serverStatus().host).getDB("survey");
const [read, write] = [() => ada.places.findOne(), () => ada.places.insertOne({})];
assert.equal(refusal(read), "Unauthorized");
assert.equal(
  refusal(() => ada.auth("ada", "first")),
  "AuthenticationFailed",
);
ada.auth("ada", "second");
assert.deepEqual([refusal(read), refusal(write)], [undefined, "Unauthorized"]);
survey.grantPrivilegesToRole("mapper", [on("places", "insert")]);
assert.equal(refusal(write), undefined);
survey.revokeRolesFromUser("ada", ["mapper"]);
assert.equal(refusal(read), "Unauthorized");
survey.grantRolesToUser("ada", ["read"]);
assert.equal(ada.places.stats().count, 2);
ada.logout();
assert.equal(refusal(read), "Unauthorized");

survey.dropUser("ada");
survey.dropRole("mapper");
assert.deepEqual([survey.getUser("ada"), survey.getRole("mapper")], [null, null]);
print("managed");
