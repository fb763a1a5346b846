//! Writes SVG elements.

pub const WIDTH: f64 = 1000.0;

/// An SVG document under construction.
pub struct Svg(String);

impl Svg {
    pub fn new(height: f64) -> Self {
        Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"12\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
        ))
    }

    /// Adds the element `<tag_and_attributes/>`.
    pub fn shape(&mut self, tag_and_attributes: std::fmt::Arguments) {
        self.0 += &format!("<{tag_and_attributes}/>\n");
    }

    /// `text` may be a user's: it is escaped.
    pub fn text(&mut self, (x, y): (f64, f64), color: &str, attributes: &str, text: &str) {
        let is_forbidden =
            |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
        let text = text.replace(is_forbidden, " ");
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.0 += &format!(
            "<text x=\"{x:.1}\" y=\"{y:.1}\" fill=\"{color}\" {attributes}>{text}</text>\n"
        );
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}
