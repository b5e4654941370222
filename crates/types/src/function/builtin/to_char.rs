//! `to_char`, `to_number`, `to_date` and `to_timestamp`. Patterns that are not implemented are refused.

use super::number_template::NumberTemplate;
use crate::function::registry::Registry;
use crate::scalar::datetime::{Template, finite, is_infinite};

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
        c.map2(|interval, template: &str| {
            (!template.is_empty())
                .then(|| Template::new(template).format_interval(interval))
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

    r.scalar("timeofday() text", |c| {
        let template = Template::new("Dy Mon DD HH24:MI:SS.US YYYY TZ");
        c.each(|_| template.format_timestamp(c.context.now(), Some(&c.context.time_zone)))
    })
    .volatile();

    r.scalar("to_number(text, text) numeric", |c| {
        c.map2(|text, template: &str| {
            (!template.is_empty()).then(|| NumberTemplate::new(template)?.read(text)).transpose()
        })
    });
    r.scalar("to_char(numeric, text) text", |c| {
        c.map2(|number, template| NumberTemplate::new(template)?.exact(number))
    });
    for ty in ["int4", "int8"] {
        r.scalar(&format!("to_char({ty}, text) text"), |c| {
            c.map2(|number: i64, template| NumberTemplate::new(template)?.exact(&number.into()))
        });
    }
    for ty in ["float4", "float8"] {
        r.scalar(&format!("to_char({ty}, text) text"), |c| {
            let reliable = if c.ty(0).typlen() == 4 { f32::DIGITS } else { f64::DIGITS };
            c.map2(|number, template| {
                NumberTemplate::new(template)?.inexact(number, reliable as usize)
            })
        });
    }
}
