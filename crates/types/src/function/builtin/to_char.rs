//! `to_char`, `to_date` and `to_timestamp`. Patterns that are not implemented are refused.

use crate::function::registry::Registry;
use crate::scalar::datetime::{Template, finite, is_infinite};
use crate::scalar::numeric::Rounding;
use crate::scalar::text::split_sign;
use crate::{Error, Interval, Numeric, Result};

const MAX_PLACES: usize = 1000;

pub fn register(r: &mut Registry) {
    for ty in ["timestamp", "timestamptz"] {
        r.scalar(&format!("to_char({ty}, text) text"), |c| {
            c.map2(|at: i64, template: &str| {
                let has_text = !template.is_empty() && !is_infinite(c.ty(0), at);
                has_text
                    .then(|| Template::new(template).format_timestamp(at, c.zone_for(c.ty(0))))
                    .transpose()
            })
        });
    }
    r.scalar("to_char(interval, text) text", |c| {
        c.map2(|Interval { days, micros, .. }, template: &str| {
            (!template.is_empty())
                .then(|| Template::new(template).format_duration(days.into(), micros))
                .transpose()
        })
    });
    r.scalar("to_date(text, text) date", |c| {
        c.map2(|text, template| {
            finite(c.result, Some(Template::new(template).parse(text)?.0.days()))
        })
    });
    r.scalar("to_timestamp(text, text) timestamptz", |c| {
        c.map2(|text, template| {
            let (date, time, offset) = Template::new(template).parse(text)?;
            let local = date.at(time - offset.unwrap_or(0));
            finite(
                c.result,
                if offset.is_some() {
                    local
                } else {
                    local.and_then(|at| c.context.time_zone.to_utc(at))
                },
            )
        })
    });

    r.scalar("to_char(numeric, text) text", |c| {
        c.map2(|number, template| Picture::new(template)?.exact(number))
    });
    for ty in ["int4", "int8"] {
        r.scalar(&format!("to_char({ty}, text) text"), |c| {
            c.map2(|number: i64, template| Picture::new(template)?.exact(&number.into()))
        });
    }
    for ty in ["float4", "float8"] {
        r.scalar(&format!("to_char({ty}, text) text"), |c| {
            let reliable = if c.ty(0).typlen() == 4 { f32::DIGITS } else { f64::DIGITS };
            c.map2(|number, template| Picture::new(template)?.inexact(number, reliable as usize))
        });
    }
}

/// A template for numbers: `9`, `0`, separators and a point, with text before and after.
struct Picture<'a> {
    compact: bool,
    before: &'a str,
    whole: String,
    fraction: Option<String>,
    after: &'a str,
}

fn not_finite() -> Error {
    Error::unsupported("to_char of NaN or infinity")
}

impl Picture<'_> {
    fn new(template: &str) -> Result<Picture<'_>> {
        let unprefixed = template.strip_prefix("FM").or(template.strip_prefix("fm"));
        let is_text = |c| " $%€£()".contains(c);
        let text = unprefixed.unwrap_or(template);
        let (before, rest) = text.split_at(text.len() - text.trim_start_matches(is_text).len());
        let (digits, after) = rest.split_at(rest.trim_end_matches(is_text).len());
        let digits = digits.replace('G', ",").replace('D', ".");
        let (whole, fraction) =
            digits.split_once('.').map_or((&*digits, None), |(w, f)| (w, Some(f)));
        let is_digit = |c| c == '9' || c == '0';
        let is_known = digits.len() <= MAX_PLACES
            && whole.ends_with(is_digit)
            && whole.chars().all(|c| is_digit(c) || c == ',')
            && fraction
                .is_none_or(|fraction| !fraction.is_empty() && fraction.chars().all(is_digit));
        if !is_known {
            return Err(Error::unsupported(format_args!("the number template \"{template}\"")));
        }
        let (whole, fraction) = (whole.to_owned(), fraction.map(str::to_owned));
        Ok(Picture { compact: unprefixed.is_some(), before, whole, fraction, after })
    }

    fn scale(&self) -> usize {
        self.fraction.as_ref().map_or(0, String::len)
    }

    fn exact(&self, number: &Numeric) -> Result<String> {
        let rounded = number.round(self.scale() as i32, Rounding::Nearest)?;
        if rounded.is_finite() { Ok(self.write(&rounded.to_string())) } else { Err(not_finite()) }
    }

    fn inexact(&self, number: f64, reliable_digits: usize) -> Result<String> {
        if !number.is_finite() {
            return Err(not_finite());
        }
        let scale = self.scale();
        if scale > reliable_digits.saturating_sub(format!("{:.0}", number.abs()).len()) {
            return Err(Error::unsupported("a template with more digits than its float has"));
        }
        Ok(self.write(&format!("{number:.scale$}")))
    }

    /// Lays out a number that already has the template's scale.
    fn write(&self, number: &str) -> String {
        let (negative, number) = split_sign(number);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let places = self.whole.chars().filter(|&c| c != ',').count();
        let (whole, fraction) = match whole.len() > places {
            true => ("#".repeat(places), "#".repeat(fraction.len())),
            false => (whole.to_owned(), fraction.to_owned()),
        };
        let required =
            self.fraction.as_ref().and_then(|places| places.rfind('0')).map_or(0, |last| last + 1);
        let kept = if self.compact {
            fraction.trim_end_matches('0').len().max(required)
        } else {
            fraction.len()
        };
        // A lone zero before a fraction is written only where the template has a 0.
        let whole = if whole == "0" && kept > 0 { "" } else { &whole };

        let mut digits =
            std::iter::repeat_n(None, places - whole.len()).chain(whole.chars().map(Some));
        let mut body = String::new();
        for place in self.whole.chars() {
            let has_started = !body.is_empty();
            body.extend(match place {
                ',' => has_started.then_some(','),
                _ => digits.next().flatten().or((has_started || place == '0').then_some('0')),
            });
        }
        let width = if self.compact { 0 } else { self.whole.len() + 1 };
        let signed = if negative { format!("-{body}") } else { body };
        let padding = " ".repeat(width.saturating_sub(signed.len()));
        let point = if self.fraction.is_some() { "." } else { "" };
        [self.before, &padding, &signed, point, &fraction[..kept], self.after].concat()
    }
}
