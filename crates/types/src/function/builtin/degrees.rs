//! Trigonometry in degrees. Each function is scaled by its own value at 30, 45 or 60 degrees, so
//! that the results at those angles are exact.

use super::math::partial;
use crate::function::registry::Registry;

pub fn register(r: &mut Registry) {
    r.scalar("sind(float8) float8", |c| partial(c, sine));
    r.scalar("cosd(float8) float8", |c| partial(c, cosine));
    r.scalar("tand(float8) float8", |c| partial(c, |x| ratio(sine, cosine, x)));
    r.scalar("cotd(float8) float8", |c| partial(c, |x| ratio(cosine, sine, x)));
    r.scalar("asind(float8) float8", |c| partial(c, |x| arcsine(x.abs()).copysign(x)));
    r.scalar("acosd(float8) float8", |c| {
        partial(
            c,
            |x| if x > 0.5 { steep_arccosine(x) } else { 90.0 - arcsine(x.abs()).copysign(x) },
        )
    });
    r.scalar("atand(float8) float8", |c| partial(c, |x| from_arctangent(x.atan())));
    r.scalar("atan2d(float8, float8) float8", |c| {
        c.map2(|y: f64, x| Ok(from_arctangent(y.atan2(x))))
    });
}

fn sine_to_30(angle: f64) -> f64 {
    angle.to_radians().sin() / 30f64.to_radians().sin() / 2.0
}

fn cosine_to_60(angle: f64) -> f64 {
    1.0 - (1.0 - angle.to_radians().cos()) / (1.0 - 60f64.to_radians().cos()) / 2.0
}

/// The angle up to 90 degrees with the same sine and cosine, and the signs that those take.
fn fold(angle: f64) -> (f64, f64, f64) {
    let turn = angle.abs() % 360.0;
    let (half, above) = if turn > 180.0 { (360.0 - turn, -1.0) } else { (turn, 1.0) };
    let (quarter, right) = if half > 90.0 { (180.0 - half, -1.0) } else { (half, 1.0) };
    (quarter, above * angle.signum(), right)
}

fn sine(angle: f64) -> f64 {
    let (angle, sign, _) = fold(angle);
    sign * if angle <= 30.0 { sine_to_30(angle) } else { cosine_to_60(90.0 - angle) }
}

fn cosine(angle: f64) -> f64 {
    let (angle, _, sign) = fold(angle);
    sign * if angle <= 60.0 { cosine_to_60(angle) } else { sine_to_30(90.0 - angle) }
}

fn ratio(over: fn(f64) -> f64, under: fn(f64) -> f64, angle: f64) -> f64 {
    // Adding zero turns -0 into 0.
    over(angle) / under(angle) / (over(45.0) / under(45.0)) + 0.0
}

fn steep_arccosine(x: f64) -> f64 {
    x.acos() / 0.5f64.acos() * 60.0
}

fn arcsine(x: f64) -> f64 {
    if x <= 0.5 { x.asin() / 0.5f64.asin() * 30.0 } else { 90.0 - steep_arccosine(x) }
}

fn from_arctangent(radians: f64) -> f64 {
    radians / 1f64.atan() * 45.0
}
