//! One system in many spellings. The expected locations are PROJ's.

use super::*;

const NAD83: &str = r#"GEOGCS["GCS_North_American_1983",DATUM["D_North_American_1983",
    SPHEROID["GRS_1980",6378137.0,298.257222101]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]"#;
const DEGREE: &str = r#"ANGLEUNIT["degree",0.0174532925199433]"#;
const NAVD88: &str = r#"VERTCS["NAVD_1988",VDATUM["North_American_Vertical_Datum_1988"],PARAMETER["Direction",1.0],
    UNIT["Foot_US",0.3048006096012192]]"#;

fn crs(text: &str) -> Crs {
    Crs::parse(text).unwrap_or_else(|reason| panic!("{text}: {reason}"))
}

/// EPSG:2255 as ESRI writes it.
fn mississippi() -> String {
    format!(
        r#"PROJCS["West",{NAD83},PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",2296583.333],
        PARAMETER["Central_Meridian",-90.33333333333333],PARAMETER["Scale_Factor",0.99995],
        PARAMETER["Latitude_Of_Origin",29.5],UNIT["Foot_US",0.3048006096012192]]"#
    )
}

/// EPSG:27700 in WKT 2 with no code, on a datum of the given name.
fn britain(datum: &str) -> String {
    format!(
        r#"PROJCRS["Britain",BASEGEOGCRS["{datum}",DATUM["{datum}",ELLIPSOID["Airy",6377563.396,299.3249646]]],
        CONVERSION["c",METHOD["Transverse Mercator"],PARAMETER["Latitude of natural origin",49,{DEGREE}],
        PARAMETER["Longitude of natural origin",-2,{DEGREE}],PARAMETER["Scale factor at natural origin",0.9996012717],
        PARAMETER["False easting",400000],PARAMETER["False northing",-100000]],CS[Cartesian,2],
        AXIS["E",east,LENGTHUNIT["metre",1]],AXIS["N",north,LENGTHUNIT["metre",1]]]"#
    )
}

fn from_las(wkt: &str, shorts: &[(u16, u16)], doubles: &[(u16, f64)]) -> Result<Option<Crs>, String> {
    let entries = shorts.iter().map(|&(key, value)| [key, 0, 1, value]);
    let entries = entries.chain(doubles.iter().zip(0..).map(|(&(key, _), place)| [key, DOUBLES_RECORD, 1, place]));
    let directory: Vec<u8> = [[1, 1, 0, 0]].into_iter().chain(entries).flatten().flat_map(u16::to_le_bytes).collect();
    let doubles: Vec<u8> = doubles.iter().flat_map(|(_, value)| value.to_le_bytes()).collect();
    let records = [(WKT_RECORD, wkt.as_bytes()), (DIRECTORY_RECORD, &directory), (DOUBLES_RECORD, &doubles)];
    Crs::from_records(records.map(|(id, body)| (STANDARD_USER, id, body)))
}

fn keys(shorts: &[(u16, u16)], doubles: &[(u16, f64)]) -> Crs {
    from_las("\0\0", shorts, doubles).unwrap().unwrap()
}

#[track_caller]
fn assert_locates(system: &Crs, [x, y]: [f64; 2], expected: [f64; 2]) {
    let location = system.projection().unwrap().locate(Point { x, y }).unwrap();
    assert!((location.x - expected[0]).hypot(location.y - expected[1]) < 1e-7, "{system}: {location:?}");
}

#[test]
fn every_spelling_of_a_system_is_the_same_and_gives_the_same_location() {
    let parameters = [(3080, -90.0 - 1.0 / 3.0), (3081, 29.5), (3092, 0.99995), (3082, 2_296_583.333)];
    let spellings = [
        crs("EPSG:2255"),
        crs("epsg:2255+6360"),
        crs(&mississippi()),
        crs(&format!("{},{NAVD88}", mississippi())),
        crs("+proj=tmerc +lat_0=29.5 +lon_0=-90d20' +k=0.99995 +x_0=700000 +datum=NAD83 +units=us-ft +vunits=us-ft"),
        crs("+proj=tmerc +lat_0=29.5 +lon_0=-90d20' +k=0.99995 +x_0=700000 +ellps=GRS80 +units=us-ft"),
        keys(&[(1024, 1), (2048, 4326), (3072, 26995), (3076, 9003), (4096, 5103), (4099, 9003)], &[]),
        keys(&[(1024, 1), (2050, 6269), (3072, 32767), (3075, 1), (3076, 9003)], &parameters),
    ];
    for system in &spellings {
        let stored = Crs::from_document(&system.to_document()).unwrap();
        assert_locates(&stored, [2_045_000.0, 1_270_000.0], [-91.15380623, 32.98880471]);
        spellings.iter().for_each(|other| stored.same_as(other).unwrap());
    }
    keys(&[(1024, 1), (2048, 4258), (3074, 16032)], &[]).same_as(&crs("EPSG:25832")).unwrap();
    let renamed = crs("EPSG:2180").wkt().replace("6258", "1305").replace("4258", "9702").replace("European", "Polish");
    crs(&renamed).same_as(&crs("EPSG:2180")).unwrap();
    keys(&[(2048, 4326)], &[]).same_as(&crs("+proj=longlat +datum=WGS84")).unwrap();
    assert_locates(&crs("EPSG:3857"), [-8e6, 9e6], [-71.86522273, 62.58827733]);
}

#[test]
fn different_systems_are_refused_with_both_names() {
    for (own, other, cause) in [
        ("EPSG:2255", "EPSG:26995", "US survey foot in one and the metre"),
        ("EPSG:2222", "+proj=tmerc +datum=NAD83 +units=us-ft", "foot in one and the US survey foot"),
        ("EPSG:32631", "EPSG:32632", "the grids differ"),
        ("EPSG:32631", "EPSG:32731", "the grids differ"),
        ("EPSG:32631", "EPSG:25831", "the datum is WGS_1984"),
        ("EPSG:26915", "EPSG:6344", "the datum is"),
        ("EPSG:32631", "+proj=utm +zone=31 +ellps=intl", "the ellipsoids differ"),
        ("EPSG:32631", "+proj=utm +zone=31 +ellps=WGS84 +towgs84=0,90,0", "m apart"),
        ("EPSG:5698", "EPSG:2154+5721", "the vertical datum is"),
        ("EPSG:26915+5703", "EPSG:26915+6360", "the unit of Z"),
        ("EPSG:4979", "EPSG:4326+3855", "the ellipsoid in one"),
    ] {
        let (own, other) = (crs(own), crs(other));
        let refusal = own.same_as(&other).unwrap_err();
        assert!([own.name(), other.name(), cause].iter().all(|part| refusal.contains(part)), "{refusal}");
        assert!(other.same_as(&own).is_err());
    }
}

#[test]
fn wkt_outranks_the_keys_unless_it_is_empty_or_broken() {
    let name = |wkt: &str| from_las(wkt, &[(3072, 2154), (4096, 5720)], &[]).unwrap().unwrap().name().to_owned();
    assert_eq!(name(&mississippi()), "West + NGF-IGN69 height");
    for wkt in ["", " \0junk", "''", "PROJCS[\"cut\",UNIT[", &"A[".repeat(20_000), "LOCAL_CS[\"Unknown\"]"] {
        assert_eq!(name(wkt), "RGF93 / Lambert-93 + NGF-IGN69 height");
    }
    assert!(from_las("", &[], &[]).unwrap().is_none());
    assert!(from_las("PROJCS[", &[], &[]).unwrap_err().contains("malformed"));
    assert!(from_las("", &[(1024, 1), (2048, 4326)], &[]).unwrap_err().contains("neither a code nor a projection"));
}

#[test]
fn wkt_that_gives_only_a_code_stands_for_that_system_and_outranks_the_keys() {
    let code = |code: u16| format!(r#"AUTHORITY["EPSG","{code}"]"#);
    let lambert = format!(r#"PROJCS["L",UNIT["metre",1],{}]"#, code(2154));
    let height = format!(r#"VERT_CS["H",{}]"#, code(6360));
    for (wkt, expected) in [
        (lambert.clone(), "EPSG:2154"),
        (r#"PROJCRS["L",ID["EPSG",2154]]"#.to_owned(), "EPSG:2154"),
        ("EPSG:2154".to_owned(), "EPSG:2154"),
        (format!(r#"GEOGCS["G",{}]"#, code(4326)), "EPSG:4326"),
        (format!(r#"PROJCS["U",{NAD83},PROJECTION["Transverse_Mercator"],{}]"#, code(26915)), "EPSG:26915"),
        (format!(r#"PROJCS["M",UNIT["Foot_US",0.3048006096012192],{}]"#, code(26995)), "EPSG:2255"),
        (mississippi().replace(NAD83, &format!(r#"GEOGCS["G",{}]"#, code(4269))), "EPSG:2255"),
        (format!(r#"COMPD_CS["C",{}]"#, code(5698)), "EPSG:5698"),
        (format!(r#"COMPD_CS["C",{lambert},{height}]"#), "EPSG:2154+6360"),
        (format!(r#"PROJCS["L",{height},{}]"#, code(2154)), "EPSG:2154+6360"),
    ] {
        let (found, expected) = (from_las(&wkt, &[(3072, 32632)], &[]).unwrap().unwrap(), crs(expected));
        let stored = Crs::from_document(&found.to_document()).unwrap();
        assert_eq!((stored.same_as(&expected), stored.has_vertical()), (Ok(()), expected.has_vertical()), "{wkt}");
        assert!(stored.projection().is_ok(), "{wkt}");
    }
    assert!(Crs::parse(&format!(r#"PROJCS["G",{}]"#, code(4326))).is_err());
}

#[test]
fn a_conversion_has_steps_only_for_the_axes_that_it_changes() {
    let steps = |from: &str, to: &str| crs(from).conversion_to(&crs(to)).unwrap().steps();
    assert_eq!(steps("EPSG:4269+6360", "EPSG:4269+5703"), [None, None, Some(1e-4)]);
    assert_eq!(steps("EPSG:26915", "EPSG:4269"), [Some(1e-9), Some(1e-9), None]);
    assert_eq!(steps("EPSG:2255", "EPSG:26915"), [Some(1e-4); 3]);
}

#[test]
fn a_datum_is_shifted_as_its_file_or_the_registry_says() {
    let shift = [446.448, -125.157, 542.06, -0.15, -0.247, -0.842];
    let names = ["translation", "rotation"].map(|kind| ["X", "Y", "Z"].map(|axis| format!("{axis}-axis {kind}")));
    let parameters = names.iter().flatten().zip(shift).map(|(name, value)| format!("PARAMETER[\"{name}\",{value}],"));
    let bound = format!(
        r#"BOUNDCRS[SOURCECRS[{}],TARGETCRS[{}],ABRIDGEDTRANSFORMATION["t",METHOD["Coordinate Frame rotation"],{}
        PARAMETER["Scale difference",0.999979511]]]"#,
        britain("Private"),
        crs("EPSG:4326").wkt(),
        parameters.collect::<String>()
    );
    for text in [bound, britain("OSGB36"), "EPSG:27700".to_owned()] {
        assert_locates(&crs(&text), [530_000.0, 180_000.0], [-0.12835394, 51.50399083]);
    }
    let austria = crs("EPSG:31253");
    let unshifted = austria.wkt().replace("TOWGS84", "REMARK");
    assert_eq!(crs(&unshifted).projection(), austria.projection());
    assert!(crs(&britain("Private")).projection().unwrap_err().contains("the datum Private needs a grid"));
}

#[test]
fn an_outdated_shift_gives_way_to_the_registry_s_best() {
    let esri = r#"PROJCS["Israel_TM_Grid",GEOGCS["GCS_Israel",DATUM["D_Israel",SPHEROID["GRS_1980",6378137.0,298.257222101]],
        PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],
        PARAMETER["False_Easting",219529.584],PARAMETER["False_Northing",626907.39],
        PARAMETER["Central_Meridian",35.2045169444444],PARAMETER["Scale_Factor",1.0000067],
        PARAMETER["Latitude_Of_Origin",31.7343936111111],UNIT["Meter",1.0]]"#;
    for text in ["EPSG:2039", esri] {
        assert_locates(&crs(text), [220_000.0, 630_000.0], [35.21017953, 31.76265346]);
    }
    crs(esri).same_as(&crs("EPSG:2039")).unwrap();
    assert_locates(&crs("EPSG:24047"), [660_000.0, 1_520_000.0], [100.47510394, 13.74807347]);
    assert_locates(&crs("EPSG:3844"), [500_000.0, 450_000.0], [24.99845902, 45.54975307]);
}

#[test]
fn a_vertical_code_that_the_crate_lacks_has_its_unit_and_direction() {
    for (code, metres_up) in [(8050, 0.3048), (5715, -1.0), (6358, -1200.0 / 3937.0), (9999, 1.0)] {
        let stored = Crs::from_document(&crs(&format!("EPSG:32618+{code}")).to_document()).unwrap();
        assert!((stored.vertical.unwrap().metres_up() - metres_up).abs() < 1e-12, "{code}");
    }
}

#[test]
fn what_cannot_be_honoured_is_named() {
    for (text, cause) in [
        (mississippi().replace("Transverse_Mercator", "Bonne"), "\"Bonne\" is not supported"),
        (mississippi().replace("False_Easting", "Twist"), "the parameter \"Twist\""),
        (britain("OSGB36").replace("east,", "west,"), "points west"),
        ("EPSG:4807".to_owned(), "not in degrees"),
        (r#"LOCAL_CS["Quarry",UNIT["metre",1]]"#.to_owned(), "local grid"),
    ] {
        let system = crs(&text);
        assert!(system.projection().unwrap_err().contains(cause), "{:?}", system.projection());
        system.same_as(&system).unwrap();
    }
    for (text, cause) in [("EPSG:4978", "geocentric"), ("EPSG:1", "EPSG:1 is not"), ("Lambert", "is not a code")] {
        assert!(Crs::parse(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn a_system_is_checked_against_the_coordinates() {
    let check = |text, x, y| crs(text).check(&[x], &[y]);
    assert_eq!(check("EPSG:2154", 484_800.0, 6_632_800.0), Ok(()));
    assert!(check("EPSG:4326", 226.0, 1.0).unwrap_err().contains("X 226, Y 1 lies outside the area of WGS 84"));
    assert!(check("EPSG:2154", 2.3, 48.8).is_err());
    assert!(check("EPSG:26715", 32_500_000.0, 5e6).is_err());
}

#[test]
fn conversion_changes_the_position_and_the_unit_of_height() {
    let convert = |from: &str, to: &str, point: [f64; 3]| {
        let conversion = crs(from).conversion_to(&crs(to))?;
        let [mut x, mut y, mut z] = point.map(|value| [value]);
        conversion.apply(&mut x, &mut y, &mut z).unwrap();
        Ok::<_, String>(([x[0], y[0], z[0]], conversion.notice().is_some()))
    };
    let feet = [2_045_000.0, 1_270_000.0, 100.0];
    assert_eq!(convert("EPSG:2255", "EPSG:26915+5703", feet), Ok(([672_497.755_7, 3_651_559.316_7, 30.4801], false)));
    assert_eq!(convert("EPSG:2255+5703", "EPSG:2255", feet), Ok((feet, false)));
    assert_eq!(convert("EPSG:2255+5703", "EPSG:2255+8228", feet), Ok(([feet[0], feet[1], 328.084], false)));
    assert!(convert("EPSG:2255", "EPSG:4326", feet).unwrap().1);
    // Within one datum no grid is needed.
    assert_eq!(convert("EPSG:26715", "EPSG:4267", [5e5, 0.0, 1.0]), Ok(([-93.0, 0.0, 1.0], false)));
    assert!(convert("EPSG:26715", "EPSG:26915", feet).unwrap_err().contains("North_American_Datum_1927 needs a grid"));
    assert!(convert("EPSG:5698", "EPSG:5699", feet).unwrap_err().contains("IGN78 in the other, and changing it needs"));
}

#[test]
fn a_prj_file_names_the_system_of_its_neighbour() {
    let folder = tempfile::tempdir().unwrap();
    let (cloud, prj) = (folder.path().join("a.xyz"), folder.path().join("a.prj"));
    assert!(Crs::beside(&cloud).unwrap().is_none());
    std::fs::write(&prj, format!("\u{feff}{}\r\n", mississippi())).unwrap();
    assert_eq!(Crs::beside(&cloud).unwrap().unwrap().name(), "West");
    assert_eq!(Crs::from_argument(prj.to_str().unwrap()).unwrap().name(), "West");
    std::fs::write(&prj, "PROJCS[").unwrap();
    assert!(Crs::beside(&cloud).unwrap_err().contains("a.prj"));
}
