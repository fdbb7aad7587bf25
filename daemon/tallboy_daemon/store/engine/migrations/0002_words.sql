-- The items up to this one are in the keyword index as format 1 put them there. `keywords.catch_up` lowers it to 0.
INSERT INTO meta SELECT 'format_1_words_up_to', id FROM items ORDER BY id DESC LIMIT 1;
