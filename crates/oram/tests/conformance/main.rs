//! What every scheme must do, and then what each promises of its own.

mod answers;
mod harness;
mod leaks;
mod ring;
mod waffle;

/// Makes a module with a test for each scheme, out of a function that takes one.
macro_rules! for_schemes {
    ($test:ident: $($name:ident = $kind:ident),+) => {
        mod $test {
            $(#[test]
            fn $name() {
                super::$test(deadpan_oram::SchemeKind::$kind);
            })+
        }
    };
    ($test:ident) => {
        for_schemes!($test: ring = Ring, path = Path, circuit = Circuit, waffle = Waffle);
    };
}
use for_schemes;
