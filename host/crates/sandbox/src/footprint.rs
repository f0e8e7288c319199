//! Lets go of the memory that starting or compiling has used.

use std::time::Duration;

/// By then, whatever led to the work has usually been answered.
const DELAY: Duration = Duration::from_millis(500);

/// Shortly returns freed memory to the system, and unmaps the pages of the server's own file.
///
/// Most of those pages hold code that runs once, or were mapped only for lying beside some. They stay in the
/// system's cache until it needs the room, and one that is used again costs a minor fault.
pub fn shrink_footprint() {
    let shrink = || {
        mimalloc::collect(true);
        #[cfg(target_os = "linux")]
        linux::unmap_program();
    };
    tokio::spawn(async move {
        tokio::time::sleep(DELAY).await;
        tokio::task::spawn_blocking(shrink);
    });
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ops::Range;
    use std::{env, fs, io, ptr};

    use rustix::mm::{Advice, madvise};

    pub(super) fn unmap_program() {
        for pages in unchanged_pages_of_program().unwrap_or_default() {
            // SAFETY: the pages are read-only, and none differs from the file, from which it is mapped again if read.
            #[expect(unsafe_code, reason = "no safe call unmaps the pages of a mapping that stays")]
            let _ = unsafe {
                madvise(ptr::without_provenance_mut(pages.start), pages.len(), Advice::LinuxDontNeed)
            };
        }
    }

    fn unchanged_pages_of_program() -> io::Result<Vec<Range<usize>>> {
        let (program, mappings) = (env::current_exe()?, fs::read_to_string("/proc/self/smaps")?);
        let (mut found, mut current) = (Vec::new(), None);
        for line in mappings.lines() {
            let mut words = line.split_whitespace();
            match (words.next().unwrap_or_default(), words.next()) {
                // The loader or a debugger has written to a mapping that has anonymous pages.
                ("Anonymous:", kib) => found.extend(current.take().filter(|_| kib == Some("0"))),
                (addresses, Some("r--p" | "r-xp")) if line.ends_with(&*program.to_string_lossy()) => {
                    let address = |digits| usize::from_str_radix(digits, 16).ok();
                    current = addresses
                        .split_once('-')
                        .and_then(|(start, end)| Some(address(start)?..address(end)?));
                }
                _ => {}
            }
        }
        Ok(found)
    }
}
