//! The tokens of a built-in tokenizer, each with its rank: the lower, the earlier it is merged.

use std::hash::BuildHasher;
use std::io::Read;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

const NO_RANK: u32 = u32::MAX;

pub(super) struct Vocabulary {
    bytes: Vec<u8>,
    tokens: HashTable<Token>,
    /// The ranks of the tokens of two bytes, which most look-ups are for.
    pairs: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Token {
    /// Where it begins in `bytes`, and in the lowest byte its length.
    span: u32,
    rank: u32,
}

impl Token {
    fn text(self, bytes: &[u8]) -> &[u8] {
        &bytes[(self.span >> 8) as usize..][..(self.span & 0xFF) as usize]
    }
}

impl Vocabulary {
    /// Reads frames of the `tiktoken-vocab` crates, which are part of the build and so well-formed.
    pub(super) fn load(frames: &[&[u8]]) -> Self {
        let mut bytes = Vec::new();
        let mut all = Vec::new();
        for &frame in frames {
            let start = bytes.len();
            let mut decoder =
                ruzstd::decoding::StreamingDecoder::new(frame).expect("a vocabulary is zstd");
            decoder.read_to_end(&mut bytes).expect("a vocabulary is zstd");
            add_tokens(&bytes, start, &mut all);
        }

        let mut tokens = HashTable::with_capacity(all.len());
        let mut pairs = vec![NO_RANK; 1 << 16];
        for token in all {
            match *token.text(&bytes) {
                [first, second] => pairs[pair_index(first, second)] = token.rank,
                ref text => {
                    tokens.insert_unique(hash(text), token, |other| hash(other.text(&bytes)));
                }
            }
        }
        Self { bytes, tokens, pairs }
    }

    #[inline]
    pub(super) fn rank(&self, text: &[u8]) -> Option<u32> {
        if let &[first, second] = text {
            let rank = self.pairs[pair_index(first, second)];
            return if rank == NO_RANK { None } else { Some(rank) };
        }
        let token = self.tokens.find(hash(text), |token| token.text(&self.bytes) == text)?;
        Some(token.rank)
    }
}

fn pair_index(first: u8, second: u8) -> usize {
    usize::from(u16::from_le_bytes([first, second]))
}

/// The seed is fixed, as no input ever adds to the table.
#[inline]
fn hash(text: &[u8]) -> u64 {
    FixedState::default().hash_one(text)
}

/// Finds the tokens of the frame that begins at `start`.
///
/// A frame has `TKV1`, the number of tokens and the first rank, each in four bytes. Then come the
/// tokens' lengths in the order of their ranks, and then the tokens, the shortest first.
fn add_tokens(bytes: &[u8], start: usize, tokens: &mut Vec<Token>) {
    let (header, _) = bytes[start..].as_chunks::<4>();
    let count = u32::from_le_bytes(header[1]) as usize;
    let first_rank = u32::from_le_bytes(header[2]);

    let mut at = start + 12;
    let mut lens = Vec::with_capacity(count);
    let mut bytes_of_len = [0; 256];
    for _ in 0..count {
        // A length from 128 on has a second byte, which is 1 as no token has 256 bytes.
        let len = bytes[at];
        at += if len < 0x80 { 1 } else { 2 };
        lens.push(len);
        bytes_of_len[usize::from(len)] += u32::from(len);
    }

    let mut next_of_len = [0; 256];
    let mut next = at as u32;
    for (start, bytes) in next_of_len.iter_mut().zip(bytes_of_len) {
        *start = next;
        next += bytes;
    }

    tokens.reserve(count);
    for (len, rank) in lens.into_iter().zip(first_rank..) {
        let start = &mut next_of_len[usize::from(len)];
        tokens.push(Token { span: *start << 8 | u32::from(len), rank });
        *start += u32::from(len);
    }
}
