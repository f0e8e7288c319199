//! Random keys and ids.

pub fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

pub fn secret() -> String {
    hex::encode(bytes::<32>())
}

/// Hexadecimal digits, which no compression can bring under half of their length.
pub fn text(length: usize) -> String {
    let mut bytes = vec![0; length / 2];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

pub fn uuid() -> String {
    let digits = hex::encode(bytes::<16>());
    format!("{}-{}-4{}-a{}-{}", &digits[..8], &digits[8..12], &digits[13..16], &digits[17..20], &digits[20..])
}
