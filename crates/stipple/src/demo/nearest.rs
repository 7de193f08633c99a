//! The second experiment: the points nearest to the first point.

use anstream::println;
use anyhow::{Context, Result, ensure};
use stipple_client::{GeoNear, Neighbour};

use super::cloud::{Cloud, Point};
use super::{Trial, measure, table};

const NEIGHBOURS: usize = 10;
const RUNS: usize = 21;

pub async fn run(cloud: &Cloud, trials: &[Trial]) -> Result<()> {
    println!("\n2. The {NEIGHBOURS} points nearest to the first point, by geoNear (median time of {RUNS} runs)");
    let search = GeoNear::new(cloud.points[0].location, NEIGHBOURS as u32);
    let mut times = vec![table::heading(&["points", "range key", "hashed key"])];
    let mut found = Vec::new();
    for trial in trials {
        let expected = brute_force(cloud, trial.points);
        let mut row = vec![table::count(trial.points)];
        for collection in &trial.collections {
            let judge = |answer: Vec<Neighbour>| {
                let rows = check(cloud, trial.points, &answer, &expected);
                found = rows.with_context(|| format!("wrong answer from geoNear on {}", collection.namespace()))?;
                Ok(())
            };
            row.push(table::milliseconds(measure(RUNS, async || collection.geo_near(&search).await, judge).await?));
        }
        times.push(row);
    }
    table::print(&times);
    print_points(cloud, &found);
    Ok(())
}

fn print_points(cloud: &Cloud, found: &[usize]) {
    let (first, second, decimals) = match cloud.frame.projection() {
        Some(_) => ("longitude", "latitude", 8),
        None => ("Loc[0]", "Loc[1]", 3),
    };
    let mut rows = vec![table::heading(&["point", "X", "Y", "Z", "R", "G", "B", first, second, "distance"])];
    for &row in found {
        let Point { position, colour, location } = cloud.points[row];
        let mut cells = vec![table::count(row + 1)];
        cells.extend(position.map(|value| format!("{value:.2}")));
        cells.extend(colour.map(|channel| channel.to_string()));
        cells.extend([location[0], location[1], distance(cloud, row)].map(|value| format!("{value:.decimals$}")));
        rows.push(cells);
    }
    table::print(&rows);
}

fn distance(cloud: &Cloud, row: usize) -> f64 {
    let [from, to] = [cloud.points[0].location, cloud.points[row].location];
    (to[0] - from[0]).hypot(to[1] - from[1])
}

/// The least distances among the first `count` points. Which of several equally near points is returned is open.
fn brute_force(cloud: &Cloud, count: usize) -> Vec<f64> {
    let mut distances: Vec<f64> = (0..count).map(|row| distance(cloud, row)).collect();
    distances.sort_unstable_by(f64::total_cmp);
    distances.truncate(NEIGHBOURS);
    distances
}

/// Returns the rows of a right answer.
fn check(cloud: &Cloud, count: usize, answer: &[Neighbour], expected: &[f64]) -> Result<Vec<usize>> {
    ensure!(answer.len() == expected.len(), "it has {} points, not {}", answer.len(), expected.len());
    let mut rows = Vec::new();
    for (neighbour, &least) in answer.iter().zip(expected) {
        let row = cloud.row_of(&neighbour.document, count)?;
        ensure!(!rows.contains(&row), "{} is repeated", neighbour.document);
        for found in [neighbour.distance, distance(cloud, row)] {
            ensure!((found - least).abs() <= least * 1e-9, "a point at {found} stands where one at {least} should");
        }
        rows.push(row);
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_refuses_a_missed_a_changed_and_an_absent_point() {
        let cloud = Cloud::line(20);
        let neighbour = |row| Neighbour { distance: row as f64, document: cloud.document(row) };
        let passes = |answer: &[Neighbour]| check(&cloud, 20, answer, &brute_force(&cloud, 20)).is_ok();
        let mut answer: Vec<_> = (0..10).map(neighbour).collect();
        assert!(passes(&answer));
        assert!(!passes(&answer[..9]));
        assert!(!passes(&(0..9).chain([10]).map(neighbour).collect::<Vec<_>>()));
        answer[3].document.insert("Z", 1.0);
        assert!(!passes(&answer));
    }
}
