//! The stored form of a lane's block headers. Each is a list of numbers, and holds only those that differ from the
//! block before, so a block like the last takes one byte.

use prost::encoding::{decode_varint, encode_varint};

use crate::block::{Block, Blocks, FORM_DECIMAL, LANE_ROWS_MAX, Model, POWERS_OF_TEN, Plane, TABLE_ENTRIES_MAX, Table};
use crate::format::LaneHeader;
use crate::lane::BLOCK_ROWS;
use crate::packing::is_width;
use crate::strip::Strip;

/// Those that change most come first, which keeps the mask short.
type Numbers = [i64; 21];

fn numbers(block: &Block, Model { slope, table, plane }: &Model) -> Numbers {
    [
        block.min,
        block.max.wrapping_sub(block.min),
        block.base.wrapping_sub(block.min),
        block.offsets.width.into(),
        block.offsets.base_width.into(),
        block.offsets.step.into(),
        block.divisor,
        plane.weights[0],
        plane.weights[1],
        plane.bias.into(),
        *slope,
        plane.count.into(),
        plane.lanes[0].into(),
        plane.lanes[1].into(),
        table.entries.into(),
        table.width.into(),
        table.codes.width.into(),
        table.codes.base_width.into(),
        table.codes.step.into(),
        block.form.into(),
        block.has_nan.into(),
    ]
}

/// The inverse of [`numbers`]. It takes the steps of the strips from `rest`.
fn block(numbers: Numbers, rest: &mut &[u8]) -> Option<(Block, Model)> {
    let [min, span, base, width, base_width, step, divisor, across, up, bias, slope, later @ ..] = numbers;
    let [count, lane_x, lane_y, entries, entry_width, code_width, code_base_width, code_step, form, has_nan] = later;
    let byte = |number: i64| u8::try_from(number).ok();
    let mut strip = |width, base_width, step| {
        let mut strip = Strip { width: byte(width)?, base_width: byte(base_width)?, step: byte(step)?, ..Strip::EMPTY };
        if step != 0 {
            strip.steps = rest.split_off(..strip.steps.len())?.try_into().ok()?;
        }
        Some(strip).filter(Strip::is_valid)
    };
    let (offsets, codes) = (strip(width, base_width, step)?, strip(code_width, code_base_width, code_step)?);
    let table = Table { entries: entries.try_into().ok()?, width: byte(entry_width)?, codes, ..Model::NONE.table };
    let lanes = [lane_x.try_into().ok()?, lane_y.try_into().ok()?];
    let plane = Plane { count: byte(count)?, lanes, weights: [across, up], bias: byte(bias)? };
    let (base, max, form, has_nan) = (min.wrapping_add(base), min.wrapping_add(span), byte(form)?, has_nan != 0);
    let is_known = usize::from(form) < usize::from(FORM_DECIMAL) + POWERS_OF_TEN.len()
        && usize::from(table.entries) <= TABLE_ENTRIES_MAX
        && is_width(table.width.into())
        && usize::from(plane.count) <= lanes.len();
    let block = Block { base, divisor, min, max, offsets, form, has_nan, ..Block::ZEROS };
    is_known.then_some((block, Model { slope, table, plane }))
}

pub(crate) fn write(lane: &Blocks) -> LaneHeader {
    let (mut before, mut bytes) = (numbers(&Block::ZEROS, &Model::NONE), Vec::new());
    for block in &lane.blocks {
        let (model, now) = (lane.model(block), numbers(block, lane.model(block)));
        let changed = (0..now.len()).filter(|&place| now[place] != before[place]);
        encode_varint(changed.clone().map(|place| 1 << place).sum(), &mut bytes);
        for change in changed.map(|place| now[place].wrapping_sub(before[place])) {
            encode_varint((change << 1 ^ change >> 63) as u64, &mut bytes);
        }
        let in_runs = [&block.offsets, &model.table.codes].into_iter().filter(|strip| strip.step != 0);
        bytes.extend(in_runs.flat_map(|strip| strip.steps));
        before = now;
    }
    LaneHeader { rows: lane.rows as u32, blocks: bytes }
}

/// None if they are malformed. Whether the lanes of a plane exist is left to the caller.
pub(crate) fn read(header: &LaneHeader) -> Option<Blocks> {
    let (mut lane, mut rest, mut now) = (Blocks::default(), &header.blocks[..], numbers(&Block::ZEROS, &Model::NONE));
    let rows = Some(header.rows).filter(|&rows| rows <= LANE_ROWS_MAX)? as usize;
    while lane.rows < rows {
        let mut changed = decode_varint(&mut rest).ok()?;
        while changed != 0 {
            let (number, zigzag) = (now.get_mut(changed.trailing_zeros() as usize)?, decode_varint(&mut rest).ok()?);
            *number = number.wrapping_add((zigzag >> 1) as i64 ^ -(zigzag as i64 & 1));
            changed &= changed - 1;
        }
        let (block, model) = block(now, &mut rest)?;
        lane.push(block, model, (rows - lane.rows).min(BLOCK_ROWS));
    }
    lane.shrink_to_fit();
    rest.is_empty().then_some(lane)
}
