//! Turns a reply's bytes into pieces of whole characters, and ends it at a stop string.

/// The part of a reply that cannot be shown yet: an unfinished character, or what may be the start of a stop string.
#[derive(Default)]
pub struct TextStream {
    bytes: Vec<u8>,
    held: String,
}

impl TextStream {
    /// The text that these bytes release, and whether they completed one of the `stops`.
    pub fn push(&mut self, bytes: &[u8], stops: &[String]) -> (String, bool) {
        self.bytes.extend(bytes);
        let last = self.bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_unfinished = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
        let unfinished = self.bytes.split_off(self.bytes.len() - if is_unfinished { last.len() } else { 0 });
        self.held += &String::from_utf8_lossy(&std::mem::replace(&mut self.bytes, unfinished));

        if let Some(end) = stops.iter().filter_map(|stop| self.held.find(stop)).min() {
            self.held.truncate(end);
            return (std::mem::take(self).held, true);
        }
        let may_stop = |&at: &usize| stops.iter().any(|stop| stop.starts_with(&self.held[at..]));
        let end = self.held.char_indices().map(|(at, _)| at).find(may_stop).unwrap_or(self.held.len());
        (self.held.drain(..end).collect(), false)
    }

    /// What is left when the reply ends. Half a character is dropped.
    pub fn finish(&mut self) -> String {
        std::mem::take(self).held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(bytes: &[u8], stops: &[&str]) -> Vec<String> {
        let (mut stream, mut pieces) = (TextStream::default(), Vec::new());
        let stops: Vec<_> = stops.iter().map(|&stop| stop.into()).collect();
        for &byte in bytes {
            let (piece, is_over) = stream.push(&[byte], &stops);
            pieces.push(piece);
            if is_over {
                break;
            }
        }
        pieces.into_iter().chain([stream.finish()]).filter(|piece| !piece.is_empty()).collect()
    }

    #[test]
    fn characters_come_out_whole() {
        assert_eq!(pieces("aé😀".as_bytes(), &[]), ["a", "é", "😀"]);
        assert_eq!(pieces(b"\xffa\xe2\x82b\xe2", &[]), ["\u{fffd}", "a", "\u{fffd}b"]);
    }

    #[test]
    fn a_stop_string_is_never_shown_and_its_false_starts_are() {
        assert_eq!(pieces(b"a\nUb\nUser:c", &["\nUser:"]), ["a", "\nUb"]);
        assert_eq!(pieces(b"a\nUs", &["\nUser:"]), ["a", "\nUs"]);
    }
}
