//! The third experiment: the histogram of the red channel, by map-reduce.

use anstream::println;
use anyhow::{Context, Result, ensure};
use bson::{Bson, doc};
use stipple_client::{MapReduce, Reduced};

use super::cloud::Cloud;
use super::{Trial, measure, table};

const MAP: &str = "function () { emit(this.R, 1); }";
const REDUCE: &str = "function (key, values) { return Array.sum(values); }";
const RUNS: usize = 3;
const VALUES_PER_BAR: usize = 16;
const BAR_LENGTH_MAX: usize = 40;

/// How many points have each value of red.
type Counts = [usize; 256];

pub async fn run(cloud: &Cloud, trials: &[Trial]) -> Result<()> {
    println!("\n3. The histogram of the red channel, by mapReduce (median time of {RUNS} runs)");
    println!("\n  map     {MAP}\n  reduce  {REDUCE}");
    let plain = MapReduce::new(MAP, REDUCE);
    let sorted = plain.clone().sort(doc! {"R": 1});
    let mut times = vec![table::heading(&["points", "range key", "with sort", "hashed key", "with sort"])];
    let mut expected = [0; 256];
    for trial in trials {
        expected = brute_force(cloud, trial.points);
        let mut row = vec![table::count(trial.points)];
        for collection in &trial.collections {
            for job in [&plain, &sorted] {
                let judge = |answer: Vec<Reduced>| {
                    check(&answer, &expected)
                        .with_context(|| format!("wrong answer from mapReduce on {}", collection.namespace()))
                };
                row.push(table::milliseconds(measure(RUNS, async || collection.map_reduce(job).await, judge).await?));
            }
        }
        times.push(row);
    }
    table::print(&times);
    print_bars(&expected);
    Ok(())
}

fn print_bars(counts: &Counts) {
    let bars: Vec<usize> = counts.chunks(VALUES_PER_BAR).map(|counts| counts.iter().sum()).collect();
    let longest = bars.iter().copied().fold(1, usize::max);
    let mut rows = vec![table::heading(&["red", "points", ""])];
    for (points, first) in bars.into_iter().zip((0..).step_by(VALUES_PER_BAR)) {
        let bar = "#".repeat((points * BAR_LENGTH_MAX).div_ceil(longest));
        let values = format!("{first}-{}", first + VALUES_PER_BAR - 1);
        rows.push(vec![values, table::count(points), format!("{bar:BAR_LENGTH_MAX$}")]);
    }
    table::print(&rows);
}

fn brute_force(cloud: &Cloud, count: usize) -> Counts {
    let mut counts = [0; 256];
    cloud.points[..count].iter().for_each(|point| counts[point.colour[0] as usize] += 1);
    counts
}

fn check(answer: &[Reduced], expected: &Counts) -> Result<()> {
    let number = |value: &Bson| value.as_f64().or(value.as_i32().map(f64::from));
    let present = expected.iter().enumerate().filter(|(_, points)| **points > 0);
    ensure!(answer.len() == present.clone().count(), "it has {} values, not {}", answer.len(), present.count());
    for (red, &points) in present {
        let found = answer.iter().find(|group| number(&group.key) == Some(red as f64));
        let found = found.and_then(|group| number(&group.value)).unwrap_or(0.0);
        ensure!(found == points as f64, "it counts {found} points with a red of {red}, not {points}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_refuses_a_wrong_count_and_a_stray_value() {
        let passes = |groups: &[(f64, f64)]| {
            let answer = groups.iter().map(|&(key, value)| Reduced { key: key.into(), value: value.into() });
            check(&answer.collect::<Vec<_>>(), &brute_force(&Cloud::line(2), 2)).is_ok()
        };
        assert!(passes(&[(1.0, 1.0), (0.0, 1.0)]));
        assert!(!passes(&[(0.0, 1.0), (1.0, 2.0)]));
        assert!(!passes(&[(0.0, 1.0), (1.0, 1.0), (2.0, 1.0)]));
    }
}
