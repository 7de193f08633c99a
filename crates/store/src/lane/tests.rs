//! Every model is chosen for the data that it suits, and every way of reading gives the same words, forged or not.

use fastrand::Rng;

use super::*;
use crate::block::Model;
use crate::decode::decode_in_steps;
use crate::lane_writer::LaneWriter;
use crate::pages::page_checksums;

/// The headers and the data.
fn write(lanes: &[Vec<i64>], as_doubles: bool) -> (Vec<LaneHeader>, Vec<u8>) {
    let mut writers = Vec::new();
    for words in lanes {
        let mut writer = LaneWriter::default();
        for block in words.clone().chunks_mut(BLOCK_ROWS) {
            if as_doubles { writer.push_doubles(block, &writers) } else { writer.push_integers(block, &writers) }
        }
        writers.push(writer);
    }
    let (headers, pieces): (_, Vec<_>) = writers.into_iter().map(LaneWriter::finish).unzip();
    (headers, [pieces.concat(), vec![0; PADDING_BYTES]].concat())
}

fn open((headers, data): &(Vec<LaneHeader>, Vec<u8>)) -> Result<Lanes> {
    Lanes::open(Pages::new("test".into(), data.clone().into(), data.len(), page_checksums(data), None)?, headers)
}

/// The words of a lane, read one by one, after checking that the other readers agree.
fn read(lane: Lane, random: &mut Rng) -> Vec<i64> {
    let words: Vec<i64> = (0..lane.headers().rows).map(|row| lane.get(row).unwrap()).collect();
    let out = &mut [0; BLOCK_ROWS];
    for (block, expected) in words.chunks(BLOCK_ROWS).enumerate() {
        let (start, own, first) = (block * BLOCK_ROWS, lane.packed(block).unwrap(), random.usize(..expected.len()));
        for span in [0..expected.len(), first..random.usize(first + 1..=expected.len())] {
            out.fill(7);
            lane.decode(start + span.start..start + span.end, out).unwrap();
            assert!(out[..span.len()] == expected[span.clone()] && out[span.len()..].iter().all(|&word| word == 7));
            let other = lane.all.lane(random.usize(..lane.all.lanes.len()));
            let (rows, others) = (start + span.start..start + span.end, &mut [0; BLOCK_ROWS]);
            out.fill(7);
            lane.decode_pair(other, rows.clone(), [out, others]).unwrap();
            assert!(out[..span.len()] == expected[span.clone()]);
            assert!(rows.zip(others).all(|(row, word)| other.get(row).unwrap() == *word));
            if own.model.table.entries == 0 {
                decode_in_steps(&own, &lane.references(&own, block).unwrap(), span.start, &mut out[..span.len()]);
                assert!(out[..span.len()] == expected[span]);
            }
        }
        let share = random.f64().powi(3);
        let selection: Vec<u16> = (0..expected.len() as u16).filter(|_| random.f64() < share).collect();
        lane.gather(block, &selection, out).unwrap();
        assert!(selection.iter().zip(&*out).all(|(&offset, &word)| word == expected[usize::from(offset)]));
        let mut near: Vec<u32> = selection.iter().map(|&offset| start as u32 + u32::from(offset)).collect();
        random.shuffle(&mut near);
        for rows in [near, (0..20).map(|_| random.u32(..words.len() as u32)).collect()] {
            lane.get_each(&rows, out).unwrap();
            assert!(rows.iter().zip(&*out).all(|(&row, &word)| word == words[row as usize]));
        }
    }
    words
}

/// Wanders in small steps, as a coordinate does along the curve.
fn walk(rows: usize, random: &mut Rng) -> Vec<i64> {
    let mut place = 0;
    let mut step = |row: usize| {
        place += if row.is_multiple_of(32) { random.i64(-900..900) } else { 0 };
        place + random.i64(0..60)
    };
    (0..rows).map(&mut step).collect()
}

#[test]
fn each_model_is_found_where_it_pays() {
    let (rows, random) = (3 * BLOCK_ROWS, &mut Rng::with_seed(1));
    let (xs, ys) = (walk(rows, random), walk(rows, random));
    let reds: Vec<i64> = (0..rows).map(|_| random.i64(0..256) * 257).collect();
    let sweeps: Vec<i64> = (0..16).map(|sweep| sweep << 36 | random.i64(0..1 << 35)).collect();
    type Case<'a> = (&'a dyn Fn(usize, &mut Rng) -> i64, fn(&Block, &Model) -> bool, f64);
    let cases: [Case; 10] = [
        (&|_, random| random.i64(0..8) * 6 + 1, |block, _| block.divisor == 6, 3.0),
        (&|row, _| xs[row].pow(2) % 2 + row as i64 / 32 % 2 * 999, |block, _| block.offsets.base_width > 0, 1.4),
        (&|row, _| i64::from(row % 500 == 9) * 63 + i64::from(row % 700 == 3), |block, _| block.offsets.step > 0, 0.5),
        (&|row, _| row as i64 * 3, |_, model| model.slope != 0, 0.0),
        (
            &|row, _| row as i64 + (row as i64 + 5) / 400 * 999_999,
            |block, model| model.slope != 0 && block.offsets.step > 1,
            3.0,
        ),
        (&|_, random| sweeps[random.usize(..4)], |_, model| model.table.entries == 4, 2.2),
        (&|row, random| sweeps[row / 32 % 15 + random.usize(..2)], |_, model| model.table.codes.step > 0, 1.8),
        (&|row, random| reds[row] + random.i64(0..3) * 257, |_, model| model.plane.lanes() == [2], 2.1),
        (
            &|row, _| (xs[row] as f64 * 13.47 - ys[row] as f64 * 0.11).round() as i64,
            |_, model| model.plane.lanes() == [0, 1],
            1.0,
        ),
        (
            &|row, random| sweeps[random.usize(..16)] + xs[row] * 3,
            |_, model| model.plane.count == 1 && model.table.entries == 16,
            4.7,
        ),
    ];
    for (number, (word, is_expected, bits_max)) in cases.into_iter().enumerate() {
        let words: Vec<i64> = (0..rows).map(|row| word(row, random)).collect();
        let lanes = open(&write(&[xs.clone(), ys.clone(), reds.clone(), words.clone()], false)).unwrap();
        let (lane, headers) = (lanes.lane(3), lanes.lane(3).headers());
        assert!(read(lane, random) == words, "case {number}");
        assert!(headers.blocks.iter().all(|block| is_expected(block, headers.model(block))), "case {number}");
        let bits = (lane.stored_bytes() * 8) as f64 / rows as f64;
        assert!(bits <= bits_max, "case {number} takes {bits} bits");
    }
}

/// Each block of each lane is a sum of some of the things that the models look for, at any scale.
fn mixtures(random: &mut Rng, as_doubles: bool) -> Vec<Vec<i64>> {
    let rows = random.choice([1, 2, 33, 64, 100, 1000, 1024, 1025, 2100]).unwrap();
    let mut lanes = vec![walk(rows, random), walk(rows, random)];
    for _ in 0..4 {
        let mut words = Vec::new();
        for start in (0..rows).step_by(BLOCK_ROWS) {
            let mut any = || if random.bool() { 0 } else { random.i64(..) >> random.u8(..64).max(random.u8(..64)) };
            let [base, divisor, slope, noise, outlier, across, up] = [(); 7].map(|()| any());
            let (spread, count) = (any(), random.choice([2, 5, 200, 300]).unwrap());
            let centres: Vec<i64> = (0..count).map(|_| random.i64(..) & spread).collect();
            let [xs, ys] = [(); 2].map(|()| &lanes[random.usize(..lanes.len())]);
            words.extend((start..rows.min(start + BLOCK_ROWS)).map(|row| {
                let terms = [
                    slope.wrapping_mul(row as i64) / 3,
                    random.i64(..) & noise,
                    if random.u8(..) == 0 { outlier } else { 0 },
                    across.wrapping_mul(xs[row]) / 7,
                    up.wrapping_mul(ys[row]),
                    centres[random.usize(..count)],
                ];
                terms.into_iter().fold(0, i64::wrapping_add).wrapping_mul(divisor.max(1)).wrapping_add(base)
            }));
        }
        lanes.push(words);
    }
    for words in lanes.iter_mut().filter(|_| as_doubles).step_by(2) {
        words.iter_mut().for_each(|word| *word = (*word as f64 / 100.0).to_bits() as i64);
    }
    lanes
}

#[test]
fn any_words_come_back() {
    for seed in 0..400 {
        let (random, as_doubles) = (&mut Rng::with_seed(seed), seed % 3 == 0);
        let written = mixtures(random, as_doubles);
        let lanes = open(&write(&written, as_doubles)).unwrap();
        for (id, words) in written.iter().enumerate() {
            assert!(read(lanes.lane(id), random) == *words, "seed {seed}, lane {id}");
        }
    }
}

#[test]
fn forged_lanes_are_refused_or_read_alike_by_every_reader() {
    let mut opened = 0;
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        let (mut headers, mut data) = write(&mixtures(random, false), false);
        data.extend([0; 500]);
        random.fill(&mut data);
        let bytes = &mut headers[random.usize(..6)].blocks;
        let place = random.usize(..bytes.len());
        bytes[place] ^= random.u8(1..) >> random.u8(..7);
        if let Ok(lanes) = open(&(headers, data)) {
            (0..6).for_each(|id| drop(read(lanes.lane(id), random)));
            opened += 1;
        }
    }
    assert!((100..900).contains(&opened), "{opened}");
}
