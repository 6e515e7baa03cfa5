//! What the commands say: plain data in `check` and `status`, and a file for each format.

pub mod check;
pub mod gate;
pub mod github;
pub mod html;
pub mod init;
pub mod json;
pub mod lint;
pub mod markdown;
pub mod sarif;
pub mod status;
pub mod status_text;
pub mod strip;
pub mod text;
