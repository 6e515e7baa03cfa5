//! A private key in any of the forms that dbt accepts.

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use pkcs8::pkcs5::pbes2::Pbkdf2Prf;
use pkcs8::{Document, EncryptedPrivateKeyInfo, LineEnding, PrivateKeyInfo};
use snowflake_connector_rs::KeyPairConfig;

const NOT_A_KEY: &str = "it is neither a PEM private key nor one in base64";

/// `None` for an older form, such as PKCS#1, which the driver cannot read and dbt's adapter can.
pub fn read(text: &str, passphrase: Option<&str>) -> Result<Option<KeyPairConfig>> {
    if text.contains("BEGIN RSA PRIVATE KEY") {
        return Ok(None);
    }
    if text.contains("PUBLIC KEY-----") && !text.contains("PRIVATE KEY-----") {
        bail!("it is a public key. Use the private one");
    }
    let der = BASE64_STANDARD.decode(body(text)).ok();
    let document = der.and_then(|der| Document::try_from(der).ok()).context(NOT_A_KEY)?;
    if document.decode_msg::<PrivateKeyInfo>().is_ok() {
        let pem = document.to_pem("PRIVATE KEY", LineEnding::LF).ok().context(NOT_A_KEY)?;
        return Ok(Some(KeyPairConfig::from_pem(pem)));
    }
    let Ok(encrypted) = document.decode_msg::<EncryptedPrivateKeyInfo>() else { return Ok(None) };
    let passphrase = passphrase.context("it is encrypted. Set private_key_passphrase")?;
    let is_modern = encrypted.encryption_algorithm.pbes2().is_some_and(|scheme| {
        scheme.kdf.pbkdf2().is_none_or(|derivation| derivation.prf != Pbkdf2Prf::HmacWithSha1)
    });
    if !is_modern {
        return Ok(None);
    }
    // A wrong passphrase now and then decrypts to noise instead of failing.
    let key = encrypted.decrypt(passphrase).ok().filter(|key| key.decode_msg::<PrivateKeyInfo>().is_ok());
    let key = key.context("private_key_passphrase does not decrypt it")?;
    let pem = key.to_pem("PRIVATE KEY", LineEnding::LF).ok().context(NOT_A_KEY)?;
    Ok(Some(KeyPairConfig::from_pem(pem.as_str())))
}

/// The base64 alone. YAML and CI secret stores fold a key's line breaks or spell them out.
fn body(text: &str) -> String {
    let inside = text.split_once("PRIVATE KEY-----").map_or(text, |(_, rest)| rest);
    inside.split("-----").next().unwrap_or_default().replace(r"\n", "").split_whitespace().collect()
}
