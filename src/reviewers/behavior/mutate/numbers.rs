//! Varies numbers.

use super::Mutator;

const LARGE: [i128; 8] = [128, 256, 1000, 1024, 65_536, 1_000_000, 1 << 31, 1 << 32];
/// Past this JavaScript's numbers are no longer whole.
const MOST_EXACT: u128 = 1 << 52;
const MOST_TAME: u128 = 300;

impl Mutator<'_> {
    pub(super) fn known_number(&mut self) -> f64 {
        let spelled = &self.literals().numbers;
        let numbers = if spelled.is_empty() || self.random.u8(..4) == 0 { &self.library.numbers } else { spelled };
        self.random.choice(numbers).copied().unwrap_or(1.0)
    }

    pub(super) fn integer(&mut self, number: i128) -> i128 {
        let known = self.known_number() as i128;
        let random = &mut *self.random;
        let varied = match random.u8(..14) {
            0 => 0,
            1 => random.i128(-1..=2),
            2 => number.saturating_neg(),
            3..=5 => number.saturating_add(random.i128(-2..=2)),
            6 => [number / 2, number.saturating_mul(2), number.saturating_mul(10), number / 10][random.usize(..4)],
            7 | 8 => known.saturating_add(random.i128(-1..=1)),
            9 => random.i128(-100..=200),
            10 if random.bool() => LARGE[random.usize(..LARGE.len())] + random.i128(-1..=0),
            10 => 10_i128.pow(random.u32(1..13)) - random.i128(0..=1),
            _ => random.i128(0..=12),
        };
        let most = if self.is_tame { MOST_TAME } else { MOST_EXACT.max(number.unsigned_abs()) };
        if varied.unsigned_abs() > most { random.i128(0..=30) } else { varied }
    }

    pub(super) fn float(&mut self, number: f64) -> f64 {
        let whole = self.integer(number as i128) as f64;
        let varied = match self.random.u8(..9) {
            0 => -number,
            1 => whole + 0.5,
            2 | 3 => self.known_number(),
            4 => number + [0.001, -0.001, 0.1, -0.1][self.random.usize(..4)],
            5 => whole + f64::from(self.random.u16(..1000)) / 1000.0,
            6 => whole - 0.0001,
            _ => whole,
        };
        if varied.is_finite() { varied } else { 0.0 }
    }
}
