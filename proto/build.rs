//! Compiles the definitions with `protox`, so that the build needs no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for name in ["node", "accounts", "config", "journal", "membership", "replica", "shard"] {
        println!("cargo::rerun-if-changed={name}.proto");
    }
    let definitions = protox::compile(["node.proto"], ["."])?;
    // Labels are kept in order, so that equal members are stored as equal bytes.
    tonic_prost_build::configure().bytes(".").btree_map("labels").btree_map("node_labels").compile_fds(definitions)?;
    Ok(())
}
