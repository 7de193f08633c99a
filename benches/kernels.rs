//! The kernels by themselves, on one segment in memory: no network, no log and no disk.

use std::sync::Arc;

use bson::{RawDocumentBuf, rawdoc};
use divan::Bencher;
use divan::counter::ItemsCount;
use stipple_document::{Docs, IndexSpec, Writer};
use stipple_host::{Host, MemoryDisk};
use stipple_query::Query;
use stipple_store::{BLOCK_ROWS, Layout, Resolved, Segment, SegmentBuilder, Table};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROWS: usize = 256 * BLOCK_ROWS;
const QUERIES: usize = 256;

fn main() {
    divan::Divan::default().max_time(std::time::Duration::from_secs(1)).config_with_args().main();
}

struct Fixture {
    /// Laid end to end, in the order of the scan.
    documents: Vec<u8>,
    locations: Vec<[f64; 2]>,
    layout: Arc<Layout>,
    table: Arc<Table>,
}

thread_local! {
    static FIXTURE: Fixture = Fixture::new();
}

impl Fixture {
    fn new() -> Self {
        let (mut documents, mut locations) = (Vec::new(), Vec::new());
        for (id, point) in stipple_bench_data::scan(1, ROWS).enumerate() {
            let ([x, y, z], [red, green, blue]) = (point.position_metres, point.colour.map(i32::from));
            let mut writer = Writer::after(documents);
            writer.put("_id", id as i64).put("X", x).put("Y", y).put("Z", z);
            writer.put("R", red).put("G", green).put("B", blue).open_array("Loc").push(x).push(y).close();
            documents = writer.into_buffer();
            locations.push([x, y]);
        }
        let index = IndexSpec::parse((&rawdoc! {"key": {"Loc": "2d"}, "min": -1e8, "max": 1e8}).into()).unwrap();
        let layout = Arc::new(Layout::new(None, vec![index]));
        let mut table = Table::new(layout.clone());
        table.add_segment(build(&documents, &layout));
        Self { documents, locations, layout, table: Arc::new(table) }
    }

    fn segment(&self) -> &Segment {
        self.table.parts()[0].segment()
    }
}

fn build(documents: &[u8], layout: &Layout) -> Arc<Segment> {
    let mut builder = SegmentBuilder::new();
    Docs::trusted(documents).for_each(|document| builder.push(document));
    Segment::from_bytes(builder.finish(layout)).unwrap()
}

/// Times the pipelines that `stages` makes, each for one of the points. They are parsed beforehand.
fn run(bencher: Bencher, stages: impl Fn([f64; 2]) -> Vec<RawDocumentBuf>) {
    FIXTURE.with(|fixture| {
        // A simulated host lends no threads, so each figure is that of one core.
        let host = Host::simulated(MemoryDisk::default(), 1);
        let mut random = fastrand::Rng::with_seed(1);
        let mut parse = || {
            let pipeline: bson::RawArrayBuf = stages(fixture.locations[random.usize(..ROWS)]).into_iter().collect();
            Query::parse((&rawdoc! {"aggregate": "points", "pipeline": pipeline, "cursor": {}}).into()).unwrap()
        };
        let queries: Vec<Query> = (0..QUERIES).map(|_| parse()).collect();
        let mut queries = queries.iter().cycle();
        bencher.bench_local(|| {
            let mut cursor = queries.next().unwrap().open(fixture.table.clone(), false, &host).unwrap();
            let batch = cursor.next_batch(ROWS, 16 << 20).unwrap();
            assert!(batch.done && batch.count > 0);
            batch
        });
    });
}

#[divan::bench(args = ["_id", "R", "Z", "X"])]
fn decode_column(bencher: Bencher, path: &str) {
    FIXTURE.with(|fixture| {
        let segment = fixture.segment();
        let Resolved::Column(column) = segment.shapes()[0].resolve(path) else { panic!("{path} is no column") };
        let column = segment.column(column);
        let mut values = [0.0; BLOCK_ROWS];
        bencher.counter(ItemsCount::new(ROWS)).bench_local(|| {
            for block in 0..segment.blocks() {
                column.decode_f64(segment.block_rows(block), divan::black_box(&mut values)).unwrap();
            }
        });
    });
}

#[divan::bench(args = [10_000, ROWS])]
fn build_segment(bencher: Bencher, rows: usize) {
    FIXTURE.with(|fixture| {
        let documents = &fixture.documents[..fixture.documents.len() / ROWS * rows];
        bencher.counter(ItemsCount::new(rows)).bench_local(|| build(documents, &fixture.layout));
    });
}

/// Of every row, and of scattered rows such as a filter leaves.
#[divan::bench(args = [1, 100])]
fn build_documents_of_every_nth_row(bencher: Bencher, stride: usize) {
    FIXTURE.with(|fixture| {
        let (segment, mut out) = (fixture.segment(), Vec::new());
        let selection: Vec<u16> = (0..BLOCK_ROWS as u16).step_by(stride).collect();
        bencher.counter(ItemsCount::new(selection.len() * segment.blocks())).bench_local(|| {
            for block in 0..segment.blocks() {
                out.clear();
                segment.write_selection(block, &selection, divan::black_box(&mut out)).unwrap();
            }
        });
    });
}

#[divan::bench]
fn filter_by_values(bencher: Bencher) {
    let stages = |_| vec![rawdoc! {"$match": {"G": {"$gte": 140}, "B": {"$lt": 95}}}, rawdoc! {"$count": "n"}];
    run(bencher.counter(ItemsCount::new(ROWS)), stages);
}

#[divan::bench(args = [5.0, 40.0])]
fn filter_by_box_of_radius_metres(bencher: Bencher, radius: f64) {
    run(bencher, |[x, y]| {
        let within = rawdoc! {"$geoWithin": {"$box": [[x - radius, y - radius], [x + radius, y + radius]]}};
        vec![rawdoc! {"$match": {"Loc": within}}, rawdoc! {"$count": "n"}]
    });
}

#[divan::bench(args = [10, 1000])]
fn nearest(bencher: Bencher, limit: i32) {
    run(bencher, |[x, y]| {
        vec![rawdoc! {"$geoNear": {"near": [x, y], "distanceField": "d"}}, rawdoc! {"$limit": limit}]
    });
}

#[divan::bench]
fn group_histogram(bencher: Bencher) {
    run(bencher.counter(ItemsCount::new(ROWS)), |_| vec![rawdoc! {"$group": {"_id": "$R", "n": {"$sum": 1}}}]);
}

#[divan::bench]
fn group_filtered_grid(bencher: Bencher) {
    let group = rawdoc! {"$group": {"_id": {"$floor": {"$divide": ["$X", 10]}}, "z": {"$avg": "$Z"}}};
    run(bencher.counter(ItemsCount::new(ROWS)), |_| vec![rawdoc! {"$match": {"G": {"$gte": 140}}}, group.clone()]);
}
