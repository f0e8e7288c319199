//! Chooses how much of a conversation's start to leave out.

/// Returns how many of the first `parts` to drop so that the rest fit in `room`. Each part is a size, and
/// whether it must stay when it is the latest.
///
/// A cut changes the prompt's start, which misses the endpoint's cache and costs Claude its thinking. So the
/// parts are taken in the order in which they came, and each time that they overflow, a third of the room is
/// freed. Adding a part then leaves the earlier cut where it was, until the room is full again.
pub(super) fn parts_to_drop(parts: &[(usize, bool)], room: usize) -> usize {
    let (mut dropped, mut used) = (0, 0);
    for (index, &(size, must_stay)) in parts.iter().enumerate() {
        used += size;
        if used > room {
            let droppable = if must_stay || size <= room { index } else { index + 1 };
            while used > room - room / 3 && dropped < droppable {
                used -= parts[dropped].0;
                dropped += 1;
            }
        }
    }
    dropped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_moves_seldom_and_far() {
        let cuts = Vec::from_iter((1..=12).map(|count| parts_to_drop(&vec![(10, true); count], 60)));

        assert_eq!(cuts, [0, 0, 0, 0, 0, 0, 3, 3, 3, 6, 6, 6]);
    }

    #[test]
    fn a_part_that_is_too_large_stays_only_if_it_must() {
        assert_eq!(parts_to_drop(&[(10, false), (99, true)], 60), 1);
        assert_eq!(parts_to_drop(&[(10, false), (99, false)], 60), 2);
        assert_eq!(parts_to_drop(&[(20, false), (50, false)], 60), 1);
    }
}
