//! The table of expression operators: for each its name, how its arguments are written, and what evaluates it.

use std::cmp::Ordering;

use stipple_document::Result;

use super::*;
use crate::decimal::Rounding;
use crate::group::{Accumulator, Pick};

macro_rules! operators {
    ($($variant:ident $name:literal $syntax:expr => $evaluate:expr,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Operator {
            $($variant,)+
        }

        impl Operator {
            pub fn name(self) -> &'static str {
                match self {
                    $(Operator::$variant => $name,)+
                }
            }

            pub(super) fn named(name: &str) -> Option<Operator> {
                match name {
                    $($name => Some(Operator::$variant),)+
                    _ => None,
                }
            }

            pub(super) fn syntax(self) -> Syntax {
                match self {
                    $(Operator::$variant => const { $syntax },)+
                }
            }

            #[inline]
            pub(super) fn evaluator(self) -> for<'a> fn(Call<'a>) -> Result<Computed<'a>> {
                match self {
                    $(Operator::$variant => $evaluate,)+
                }
            }
        }
    };
}

operators! {
    // Comparisons and choices.
    Eq "$eq" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_eq()),
    Ne "$ne" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_ne()),
    Lt "$lt" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_lt()),
    Lte "$lte" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_le()),
    Gt "$gt" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_gt()),
    Gte "$gte" Syntax::exactly(2) => |call| logic::compare(call, |ordering| ordering.is_ge()),
    Cmp "$cmp" Syntax::exactly(2) => |call| logic::ordering(call).map(|ordering| Computed::owned(ordering as i32)),
    And "$and" Syntax::ANY => |call| logic::short_circuit(call, false),
    Or "$or" Syntax::ANY => |call| logic::short_circuit(call, true),
    Not "$not" Syntax::exactly(1) => logic::not,
    // With no `$` in its name, it has no syntax. `$bucket` is made of it.
    BucketNumber "bucketNumber" Syntax::ANY => logic::bucket_number,
    Cond "$cond" Syntax::custom(logic::parse_cond) => logic::choose,
    IfNull "$ifNull" Syntax::custom(logic::parse_if_null) => logic::first_not_null,
    Switch "$switch" Syntax::custom(logic::parse_switch) => logic::switch,

    // Variables.
    Let "$let" Syntax::custom(variable::parse_let).unfolded() => variable::bind,
    Map "$map" Syntax::custom(variable::parse_map).unfolded() => variable::map,
    Filter "$filter" Syntax::custom(variable::parse_filter).unfolded() => variable::filter,
    Reduce "$reduce" Syntax::custom(variable::parse_reduce).unfolded() => variable::reduce,
    Rand "$rand" Syntax::custom(meta::parse_random).unfolded() => meta::random,

    // Strings.
    Concat "$concat" Syntax::ANY => string::concatenate,
    StrLenBytes "$strLenBytes" Syntax::exactly(1) => string::length_in_bytes,
    StrLenCp "$strLenCP" Syntax::exactly(1) => string::length_in_code_points,
    Substr "$substr" Syntax::exactly(3) => string::substring_by_bytes,
    SubstrBytes "$substrBytes" Syntax::exactly(3) => string::substring_by_bytes,
    SubstrCp "$substrCP" Syntax::exactly(3) => string::substring_by_code_points,
    IndexOfBytes "$indexOfBytes" Syntax::between(2, 4) => string::index_of_bytes,
    IndexOfCp "$indexOfCP" Syntax::between(2, 4) => string::index_of_code_points,
    ToLower "$toLower" Syntax::exactly(1) => |call| string::change_case(call, <[u8]>::make_ascii_lowercase),
    ToUpper "$toUpper" Syntax::exactly(1) => |call| string::change_case(call, <[u8]>::make_ascii_uppercase),
    Strcasecmp "$strcasecmp" Syntax::exactly(2) => string::compare_without_case,
    Trim "$trim" string::TRIM => |call| string::trim(call, true, true),
    Ltrim "$ltrim" string::TRIM => |call| string::trim(call, true, false),
    Rtrim "$rtrim" string::TRIM => |call| string::trim(call, false, true),
    Split "$split" Syntax::exactly(2).prepared(search::prepare_separator) => search::split,
    ReplaceOne "$replaceOne" search::REPLACE => |call| search::replace(call, false),
    ReplaceAll "$replaceAll" search::REPLACE => |call| search::replace(call, true),
    RegexMatch "$regexMatch" search::REGEX => search::is_match,
    RegexFind "$regexFind" search::REGEX => search::find,
    RegexFindAll "$regexFindAll" search::REGEX => search::find_all,

    // Arrays.
    ArrayElemAt "$arrayElemAt" Syntax::exactly(2) => array::element_at,
    First "$first" Syntax::exactly(1) => |call| array::end(call, 0),
    Last "$last" Syntax::exactly(1) => |call| array::end(call, -1),
    Size "$size" Syntax::exactly(1) => array::size,
    IsArray "$isArray" Syntax::exactly(1) => array::is_array,
    In "$in" Syntax::exactly(2).prepared(array::prepare_in) => array::contains,
    IndexOfArray "$indexOfArray" Syntax::between(2, 4).prepared(array::prepare_index_of) => array::index_of,
    ConcatArrays "$concatArrays" Syntax::ANY => array::concatenate,
    ReverseArray "$reverseArray" Syntax::exactly(1) => array::reverse,
    Slice "$slice" Syntax::between(2, 3) => array::slice,
    Range "$range" Syntax::between(2, 3).prepared(array::prepare_range).unfolded() => array::range,
    Zip "$zip" Syntax::custom(array::parse_zip).unfolded() => array::zip,
    SortArray "$sortArray" Syntax::custom(array::parse_sort).unfolded() => array::sort,
    SimilarityCosine "$similarityCosine" Syntax::custom(vector::parse).unfolded() => vector::similarity,
    SimilarityDotProduct "$similarityDotProduct" Syntax::custom(vector::parse).unfolded() => vector::similarity,
    SimilarityEuclidean "$similarityEuclidean" Syntax::custom(vector::parse).unfolded() => vector::similarity,

    // Sets.
    SetUnion "$setUnion" Syntax::ANY => set::union,
    SetIntersection "$setIntersection" Syntax::ANY => set::intersection,
    SetDifference "$setDifference" Syntax::exactly(2) => set::difference,
    SetEquals "$setEquals" Syntax::custom(set::parse_equals).prepared(set::prepare_equals) => set::equals,
    SetIsSubset "$setIsSubset" Syntax::exactly(2).prepared(set::prepare_subset) => set::is_subset,
    AllElementsTrue "$allElementsTrue" Syntax::exactly(1) => set::all_true,
    AnyElementTrue "$anyElementTrue" Syntax::exactly(1) => set::any_true,

    // Documents and sizes.
    MergeObjects "$mergeObjects" Syntax::ANY => object::merge,
    ObjectToArray "$objectToArray" Syntax::exactly(1) => object::to_array,
    ArrayToObject "$arrayToObject" Syntax::exactly(1) => object::from_array,
    GetField "$getField" Syntax::custom(object::parse_get_field).unfolded() => object::get_field,
    SetField "$setField" Syntax::custom(object::parse_set_field).unfolded() => object::set_field,
    UnsetField "$unsetField" Syntax::custom(object::parse_set_field).unfolded() => object::set_field,
    BsonSize "$bsonSize" Syntax::exactly(1) => object::bson_size,
    BinarySize "$binarySize" Syntax::exactly(1) => object::binary_size,

    // Arithmetic.
    Add "$add" Syntax::ANY => arithmetic::add,
    Subtract "$subtract" Syntax::exactly(2) => arithmetic::subtract,
    Multiply "$multiply" Syntax::ANY => arithmetic::multiply,
    Divide "$divide" Syntax::exactly(2) => arithmetic::divide,
    Mod "$mod" Syntax::exactly(2) => arithmetic::remainder,
    Pow "$pow" Syntax::exactly(2) => arithmetic::power,
    Abs "$abs" Syntax::exactly(1) => |call| arithmetic::unary(call, arithmetic::absolute),
    Floor "$floor" Syntax::exactly(1) => |call| rounding::whole(call, Rounding::Floor),
    Ceil "$ceil" Syntax::exactly(1) => |call| rounding::whole(call, Rounding::Ceiling),
    Round "$round" Syntax::between(1, 2) => |call| rounding::to_places(call, Rounding::Nearest),
    Trunc "$trunc" Syntax::between(1, 2) => |call| rounding::to_places(call, Rounding::TowardZero),
    BitAnd "$bitAnd" Syntax::ANY => |call| arithmetic::bitwise(call, -1, |a, b| a & b),
    BitOr "$bitOr" Syntax::ANY => |call| arithmetic::bitwise(call, 0, |a, b| a | b),
    BitXor "$bitXor" Syntax::ANY => |call| arithmetic::bitwise(call, 0, |a, b| a ^ b),
    BitNot "$bitNot" Syntax::exactly(1) => arithmetic::complement,

    // Roots, logarithms and trigonometry.
    Sqrt "$sqrt" Syntax::exactly(1) => real::apply,
    Exp "$exp" Syntax::exactly(1) => real::apply,
    Ln "$ln" Syntax::exactly(1) => real::apply,
    Log10 "$log10" Syntax::exactly(1) => real::apply,
    Sin "$sin" Syntax::exactly(1) => real::apply,
    Cos "$cos" Syntax::exactly(1) => real::apply,
    Tan "$tan" Syntax::exactly(1) => real::apply,
    Asin "$asin" Syntax::exactly(1) => real::apply,
    Acos "$acos" Syntax::exactly(1) => real::apply,
    Atan "$atan" Syntax::exactly(1) => real::apply,
    Sinh "$sinh" Syntax::exactly(1) => real::apply,
    Cosh "$cosh" Syntax::exactly(1) => real::apply,
    Tanh "$tanh" Syntax::exactly(1) => real::apply,
    Asinh "$asinh" Syntax::exactly(1) => real::apply,
    Acosh "$acosh" Syntax::exactly(1) => real::apply,
    Atanh "$atanh" Syntax::exactly(1) => real::apply,
    DegreesToRadians "$degreesToRadians" Syntax::exactly(1) => real::apply,
    RadiansToDegrees "$radiansToDegrees" Syntax::exactly(1) => real::apply,
    Log "$log" Syntax::exactly(2) => real::logarithm,
    Sigmoid "$sigmoid" Syntax::custom(real::parse_sigmoid) => real::sigmoid,
    Atan2 "$atan2" Syntax::exactly(2) => arithmetic::angle,

    // Dates.
    Year "$year" date::PART => date::part,
    Month "$month" date::PART => date::part,
    DayOfMonth "$dayOfMonth" date::PART => date::part,
    Hour "$hour" date::PART => date::part,
    Minute "$minute" date::PART => date::part,
    Second "$second" date::PART => date::part,
    Millisecond "$millisecond" date::PART => date::part,
    DayOfYear "$dayOfYear" date::PART => date::part,
    DayOfWeek "$dayOfWeek" date::PART => date::part,
    Week "$week" date::PART => date::part,
    IsoWeekYear "$isoWeekYear" date::PART => date::part,
    IsoWeek "$isoWeek" date::PART => date::part,
    IsoDayOfWeek "$isoDayOfWeek" date::PART => date::part,
    DateToParts "$dateToParts" date::TO_PARTS => date::to_parts,
    DateFromParts "$dateFromParts" date::FROM_PARTS => date::from_parts,
    DateToString "$dateToString" date::TO_STRING => date::to_string,
    DateFromString "$dateFromString" date::FROM_STRING => date::from_string,
    DateAdd "$dateAdd" date::SHIFT => |call| date::shift(call, 1),
    DateSubtract "$dateSubtract" date::SHIFT => |call| date::shift(call, -1),
    DateDiff "$dateDiff" date::DIFFERENCE => date::difference,
    DateTrunc "$dateTrunc" date::TRUNCATE => date::truncate,
    TsSecond "$tsSecond" Syntax::exactly(1) => |call| date::timestamp_part(call, 0, 5687301),
    TsIncrement "$tsIncrement" Syntax::exactly(1) => |call| date::timestamp_part(call, 1, 5687302),

    // Types.
    Type "$type" Syntax::exactly(1) => convert::type_name,
    Subtype "$subtype" Syntax::exactly(1) => convert::subtype,
    IsNumber "$isNumber" Syntax::exactly(1) => convert::is_number,
    Convert "$convert" convert::CONVERT => convert::convert,
    ToBool "$toBool" convert::SHORTHAND => |call| convert::to(call, Kind::Bool),
    ToInt "$toInt" convert::SHORTHAND => |call| convert::to(call, Kind::Int32),
    ToLong "$toLong" convert::SHORTHAND => |call| convert::to(call, Kind::Int64),
    ToDouble "$toDouble" convert::SHORTHAND => |call| convert::to(call, Kind::Double),
    ToDecimal "$toDecimal" convert::SHORTHAND => |call| convert::to(call, Kind::Decimal),
    ToString "$toString" convert::SHORTHAND => |call| convert::to(call, Kind::String),
    ToDate "$toDate" convert::SHORTHAND => |call| convert::to(call, Kind::Date),
    ToObjectId "$toObjectId" convert::SHORTHAND => |call| convert::to(call, Kind::ObjectId),
    ToUuid "$toUUID" convert::SHORTHAND => |call| convert::to(call, Kind::Binary),
    ToArray "$toArray" convert::SHORTHAND => |call| convert::to(call, Kind::Array),
    ToObject "$toObject" convert::SHORTHAND => |call| convert::to(call, Kind::Document),

    // Accumulators.
    Sum "$sum" Syntax::ANY => |call| summary::figure(call, Accumulator::Sum),
    Avg "$avg" Syntax::ANY => |call| summary::figure(call, Accumulator::Avg),
    StdDevPop "$stdDevPop" Syntax::ANY => |call| summary::figure(call, Accumulator::StdDevPop),
    StdDevSamp "$stdDevSamp" Syntax::ANY => |call| summary::figure(call, Accumulator::StdDevSamp),
    Min "$min" Syntax::ANY => |call| summary::extreme(call, Ordering::Less),
    Max "$max" Syntax::ANY => |call| summary::extreme(call, Ordering::Greater),
    FirstN "$firstN" summary::several_syntax(Pick::First) => |call| summary::several(call, Pick::First),
    LastN "$lastN" summary::several_syntax(Pick::Last) => |call| summary::several(call, Pick::Last),
    MinN "$minN" summary::several_syntax(Pick::Least) => |call| summary::several(call, Pick::Least),
    MaxN "$maxN" summary::several_syntax(Pick::Greatest) => |call| summary::several(call, Pick::Greatest),
    Top "$top" summary::TOP => |call| summary::end(call, Pick::Top),
    TopN "$topN" summary::TOP_N => |call| summary::end(call, Pick::Top),
    Bottom "$bottom" summary::BOTTOM => |call| summary::end(call, Pick::Bottom),
    BottomN "$bottomN" summary::BOTTOM_N => |call| summary::end(call, Pick::Bottom),
    Median "$median" summary::MEDIAN => summary::quantiles,
    Percentile "$percentile" summary::PERCENTILE => summary::quantiles,

    // With no `$` in their names, these have no syntax. The survey stages are made of them.
    Finite "finite" Syntax::exactly(1) => arithmetic::finite,
    CellNumber "cellNumber" Syntax::exactly(1) => |call| arithmetic::unary(call, arithmetic::cell_number),
}
