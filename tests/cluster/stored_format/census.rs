//! Which stored forms a node's folder lacks. The writers choose most forms by measurement, so only a look at the bytes
//! shows that the fixture has them. This reads them by `docs/storage-format.md`, with none of the store's code.

use std::fs;
use std::path::Path;

use prost::encoding::{WireType, decode_key, decode_varint};
use walkdir::WalkDir;

/// Each form has the tags that lead to its field.
type Forms = &'static [(&'static str, &'static [u32])];

const SEGMENT: Forms = &[
    ("a dictionary", &[6]),
    ("a permutation", &[7, 2]),
    ("an index of ordinals", &[7, 4]),
    ("an index of several paths", &[7, 6]),
    ("a filter of unique keys", &[7, 8]),
    ("a derived order of ids", &[7, 9]),
    ("boxes of rows", &[8, 7]),
    ("refined boxes", &[8, 8]),
    ("an order of place and time", &[8, 9]),
    ("a filter of ids", &[12]),
    ("an inverted list", &[20]),
    ("the best compression", &[21]),
];
const MANIFEST: Forms = &[
    ("a retry record", &[2, 1, 2]),
    ("a start of history", &[2, 1, 4]),
    ("a dropped collection", &[2, 2]),
    ("a shard's watch", &[2, 4, 1]),
    ("an announcement", &[2, 4, 3]),
    ("a segment's file", &[3, 4, 1]),
    ("a segment within the manifest", &[3, 4, 2]),
    ("deleted rows", &[3, 4, 3, 2]),
];
const CATALOG: Forms = &[
    ("a collection that has migrated", &[4, 1, 4]),
    ("a collection in the trash", &[4, 1, 40]),
    ("the balancer's switch", &[8]),
    ("a receipt", &[9]),
    ("a removed shard", &[11]),
    ("accounts", &[20]),
    ("zone rules", &[30]),
    ("the catalog's watch", &[40]),
    ("the trash's time", &[41]),
];

/// A block's header, and the places of some of its numbers.
type Numbers = [i64; 21];
const OFFSET_STEP: usize = 5;
const PLANE_LANES: usize = 11;
const TABLE_ENTRIES: usize = 14;
const CODE_STEP: usize = 18;

pub fn missing(node: &Path) -> Vec<String> {
    let files = |ending: &str| -> Vec<Vec<u8>> {
        let paths = WalkDir::new(node).into_iter().flatten().map(walkdir::DirEntry::into_path);
        // A running node may remove one meanwhile.
        paths.filter(|path| path.to_str().unwrap().ends_with(ending)).filter_map(|path| fs::read(path).ok()).collect()
    };
    let (manifests, segments, catalogs) = (files("/manifest"), files(".segment"), files("/catalog"));
    let manifests = Vec::from_iter(manifests.iter().filter_map(|file| trailer(file, b"STPM")));
    let segments = segments.iter().map(Vec::as_slice).chain(fields(&manifests, &[3, 4, 2]));
    let segments = Vec::from_iter(segments.filter_map(|file| trailer(file, b"STPS")));
    let catalogs = Vec::from_iter(catalogs.iter().map(|file| &file[12..]));

    let mut missing = Vec::new();
    for (messages, forms) in [(&segments, SEGMENT), (&manifests, MANIFEST), (&catalogs, CATALOG)] {
        missing.extend(forms.iter().filter(|(_, tags)| fields(messages, tags).is_empty()).map(|it| it.0.to_owned()));
    }
    let blocks = Vec::from_iter(fields(&segments, &[5, 2]).into_iter().flat_map(blocks_of));
    let mut want = |name: &str, is_so: &dyn Fn(&Numbers) -> bool| {
        missing.extend((!blocks.iter().any(is_so)).then(|| format!("a block with {name}")));
    };
    (0..Numbers::default().len()).for_each(|at| want(&format!("number {at}"), &|block| block[at] != 0));
    want("flat codes", &|block| block[TABLE_ENTRIES] > 0 && block[CODE_STEP] == 0);
    want("a plane of one lane", &|block| block[PLANE_LANES] == 1);
    want("a plane of two lanes", &|block| block[PLANE_LANES] == 2);
    want("a plane and a table", &|block| block[PLANE_LANES] > 0 && block[TABLE_ENTRIES] > 0);
    missing
}

/// None for a file that is still being written.
fn trailer<'a>(file: &'a [u8], magic: &[u8; 4]) -> Option<&'a [u8]> {
    let (body, footer) = file.strip_suffix(magic)?.split_last_chunk::<12>()?;
    Some(&body[body.len() - u32::from_le_bytes(*footer.first_chunk()?) as usize..])
}

fn fields<'a>(messages: &[&'a [u8]], tags: &[u32]) -> Vec<&'a [u8]> {
    let Some((wanted, inner)) = tags.split_first() else { return messages.to_vec() };
    let mut found = Vec::new();
    for mut rest in messages.iter().copied() {
        while !rest.is_empty() {
            let (tag, wire_type) = decode_key(&mut rest).unwrap();
            let bytes = match wire_type {
                WireType::Varint => rest.iter().position(|byte| *byte < 0x80).unwrap() + 1,
                WireType::ThirtyTwoBit => 4,
                WireType::SixtyFourBit => 8,
                _ => decode_varint(&mut rest).unwrap() as usize,
            };
            found.extend(rest.split_off(..bytes).filter(|_| tag == *wanted));
        }
    }
    fields(&found, inner)
}

fn blocks_of(mut headers: &[u8]) -> Vec<Numbers> {
    let (mut blocks, mut numbers) = (Vec::new(), Numbers::default());
    while !headers.is_empty() {
        let changed = decode_varint(&mut headers).unwrap();
        for (_, number) in numbers.iter_mut().enumerate().filter(|(at, _)| changed >> at & 1 == 1) {
            let zigzag = decode_varint(&mut headers).unwrap();
            *number = number.wrapping_add((zigzag >> 1) as i64 ^ -(zigzag as i64 & 1));
        }
        headers = &headers[16 * [OFFSET_STEP, CODE_STEP].iter().filter(|&&at| numbers[at] != 0).count()..];
        blocks.push(numbers);
    }
    blocks
}
